"""How a vault is identified. It is apart from the list of vaults because the client needs it."""

from dataclasses import dataclass

DEFAULT = "default"


@dataclass(frozen=True)
class VaultName:
    id: str
    name: str
