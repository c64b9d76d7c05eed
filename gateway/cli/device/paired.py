"""A paired device, for a program that serves it: `memories mcp serve`."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from center.client import CenterClient
from center.client.device import Held, HostedDevice, trust_file
from center.client.otp import totp_code
from center.errors import Unauthenticated, Unavailable
from gateway.cli.device.advice import AS_A_DEVICE
from gateway.cli.device.homes import DeviceHome
from gateway.errors import CannotStart

Result = TypeVar("Result")


@dataclass(frozen=True)
class PairedDevice:
    """Reads a device's sealed secrets. Each call rereads the home; failures are `CenterError`s."""

    home: DeviceHome

    async def envelopes(self) -> list[Held]:
        return await asyncio.to_thread(self._use, HostedDevice.envelopes)

    async def reveal(self, card: str, otp: bool = False) -> str:
        secret = await asyncio.to_thread(self._use, lambda device, own: device.reveal(own, card))
        return totp_code(secret, time.time()) if otp else secret

    def _use(self, work: Callable[[HostedDevice, CenterClient], Result]) -> Result:
        try:
            with self.home.device() as device, self.home.own_client(device) as own:
                return work(device, own)
        except Unauthenticated:
            raise Unauthenticated("{reason}", reason=AS_A_DEVICE[Unauthenticated]) from None
        except (CannotStart, OSError) as error:
            raise Unavailable("{reason}", reason=error) from error


def paired_device(home: Path) -> PairedDevice | None:
    """Return the home's device if it is paired, without opening its key store."""
    return PairedDevice(DeviceHome(home)) if trust_file(home).read().attestation else None
