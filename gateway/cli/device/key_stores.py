"""Where seeds and a device's token are kept. The choice is explicit, and has no fallback."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from center.client.key_stores import KeyStore, write_privately
from gateway.errors import CannotStart
from gateway.storage.files import private_folder

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

KEYRINGS = {
    "keychain": "keyring.backends.macOS.Keyring",
    "secret-service": "keyring.backends.SecretService.Keyring",
    "dpapi": "keyring.backends.Windows.WinVaultKeyring",
}
BACKENDS = (*KEYRINGS, "owner-file")
_SERVICE = "memories"


def open_key_store(backend: str, home: Path, account: str) -> KeyStore:
    if backend not in KEYRINGS:
        return OwnerFiles(home / "device-keys")
    from keyring.core import load_keyring

    with _failures(backend):
        return SystemStore(backend, load_keyring(KEYRINGS[backend]), account)


@dataclass(frozen=True)
class OwnerFiles:
    folder: Path

    def get(self, name: str) -> str | None:
        file = self.folder / name
        if not file.exists():
            return None
        if file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise CannotStart(f"Other users can reach {file}. Run `chmod 600` on it.")
        return file.read_text("utf-8-sig", errors="replace").strip()

    def set(self, name: str, secret: str) -> None:
        private_folder(self.folder)
        write_privately(self.folder / name, secret.encode())

    def delete(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)


@dataclass(frozen=True)
class SystemStore:
    backend: str
    keyring: "KeyringBackend"
    account: str
    """Keeps one home's entries apart from another's."""

    def get(self, name: str) -> str | None:
        with _failures(self.backend):
            return self.keyring.get_password(_SERVICE, f"{self.account}/{name}")

    def set(self, name: str, secret: str) -> None:
        with _failures(self.backend):
            self.keyring.set_password(_SERVICE, f"{self.account}/{name}", secret)

    def delete(self, name: str) -> None:
        if self.get(name) is not None:
            with _failures(self.backend):
                self.keyring.delete_password(_SERVICE, f"{self.account}/{name}")


@contextmanager
def _failures(backend: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each system's library has errors of its own.
        raise CannotStart(
            f"The {backend} key store cannot be used: {str(error).rstrip('.')}. "
            "Unlock it, or on a machine that has none use --backend owner-file."
        ) from error
