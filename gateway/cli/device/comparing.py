"""What both sides of a pairing show, so that a person can compare them."""

import textwrap

import click
import msgspec

from center.devices import records


class Comparison(msgspec.Struct, frozen=True):
    pairing_id: str
    sas: str
    device_fingerprint: str
    approver_fingerprint: str

    @classmethod
    def of(cls, pairing_id: str, approver_key: str, device_key: str, device: str) -> "Comparison":
        digits = records.sas(approver_key, device_key, pairing_id)
        approver = records.approver_fingerprint(approver_key)
        return cls(pairing_id, f"{digits[:3]} {digits[3:]}", device, approver)

    def tell(self) -> None:
        click.echo(f"SAS                   {self.sas}", err=True)
        click.echo(f"Device fingerprint    {grouped(self.device_fingerprint)}", err=True)
        click.echo(f"Approver fingerprint  {grouped(self.approver_fingerprint)}", err=True)


def grouped(fingerprint: str) -> str:
    return " ".join(textwrap.wrap(fingerprint, 8))
