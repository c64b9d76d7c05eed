"""A device's or an approver's part of a home, which one command uses at a time."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import click
import msgspec

from center.client import CenterClient
from center.client.device import HostedDevice
from center.client.identity import Identity
from center.client.key_stores import KeyStore, StateFile
from center.errors import Conflict
from gateway.cli.device.key_stores import BACKENDS, open_key_store
from gateway.storage.files import private_file

Side = Literal["hosted", "approver"]

backend_option = click.option(
    "--backend",
    type=click.Choice(BACKENDS),
    required=True,
    help="Where the seed is kept: the system's key store, or a file that only you can read.",
)


class Profile(msgspec.Struct, omit_defaults=True):
    backend: str | None = None
    account: str = ""
    url: str | None = None
    """The Center that a device paired with, which alone is sent its token."""
    ca_file: str | None = None


def profile_file(home: Path, side: Side) -> StateFile[Profile]:
    return StateFile(
        home / ("hosted-device.json" if side == "hosted" else "approver.json"), Profile
    )


@contextmanager
def _turn(home: Path, side: Side) -> Iterator[None]:
    with private_file(home / f".{side}.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def create(home: Path, side: Side, backend: str, seed_name: str, identity: Identity) -> None:
    with _turn(home, side):
        file = profile_file(home, side)
        if file.read().backend:
            raise Conflict(
                "{home} has this identity already. For a new one, use another --home.", home=home
            )
        profile = Profile(backend, secrets.token_hex(8))
        keys = open_key_store(backend, home, profile.account)
        if keys.get(seed_name):
            raise Conflict(
                "{home} holds a seed, but {file} is gone. Use another --home.",
                home=home,
                file=file.path.name,
            )
        keys.set(seed_name, identity.seed.hex())
        file.write(profile)


@contextmanager
def open_keys(home: Path, side: Side) -> Iterator[KeyStore]:
    profile = profile_file(home, side).read()
    if profile.backend is None:
        raise Conflict(
            "{home} has no such identity. Run `memories device {side} init` first.",
            home=home,
            side=side,
        )
    with _turn(home, side):
        yield open_key_store(profile.backend, home, profile.account)


@dataclass(frozen=True)
class DeviceHome:
    path: Path

    @contextmanager
    def device(self) -> Iterator[HostedDevice]:
        with open_keys(self.path, "hosted") as keys:
            yield HostedDevice(self.path, keys)

    @property
    def profile(self) -> Profile:
        return profile_file(self.path, "hosted").read()

    def remember(self, url: str, ca_file: Path | None) -> None:
        profile = self.profile
        profile.url, profile.ca_file = url, str(ca_file.resolve()) if ca_file else None
        profile_file(self.path, "hosted").write(profile)

    def own_client(
        self,
        device: HostedDevice,
        url: str | None = None,
        ca_file: Path | None = None,
        insecure: bool = False,
    ) -> CenterClient:
        profile, token = self.profile, device.token
        if not (token and profile.url):
            raise Conflict(
                "This device has no token. Run `memories device hosted pair`, and then `claim`."
            )
        trusted = ca_file or (None if insecure else profile.ca_file)
        return CenterClient(url or profile.url, token, ca_file=trusted, insecure=insecure)
