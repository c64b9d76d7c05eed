"""The tokens of `memories login`, in an owner-only file that parallel processes share."""

import fcntl
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import platformdirs

from gateway.cli.memory_http import Reply, ServerError, post_form
from gateway.storage.files import private_file, sync

_EXPIRY_MARGIN = 120
_LOCK_POLL = 0.02


class Login(NamedTuple):
    url: str
    client_id: str
    access_token: str
    refresh_token: str
    expires_at: float
    scope: str


class LoginFile:
    def __init__(self, path: Path | None = None, clock: Callable[[], float] = time.time) -> None:
        self.path = path or platformdirs.user_config_path("memories") / "login.json"
        self._clock = clock

    def read(self) -> Login | None:
        try:
            return Login(**json.loads(self.path.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError):
            raise ServerError(
                f"{self.path} cannot be read. Remove it, and run `memories login` again."
            ) from None

    def keep(self, url: str, client_id: str, tokens: Reply, timeout: float) -> Login:
        """Store what the token endpoint gave, in place of any earlier login."""
        with self._locked(timeout):
            return self._write(url, client_id, tokens)

    def remove(self, timeout: float) -> None:
        with self._locked(timeout):
            self.path.unlink(missing_ok=True)

    def bearer(self, url: str, timeout: float, refused: str = "") -> str:
        """Return an access token for `url`, renewed if it is about to expire or was `refused`."""
        if self._is_fresh(login := self._read_for(url), refused):
            return login.access_token
        with self._locked(timeout):
            # Whoever held the lock may have renewed it.
            if self._is_fresh(login := self._read_for(url), refused):
                return login.access_token
            form = {
                "grant_type": "refresh_token",
                "refresh_token": login.refresh_token,
                "client_id": login.client_id,
            }
            reply = post_form(f"{url}/token", form, timeout)
            if reply.body.get("error") in ("invalid_grant", "invalid_client"):
                raise ServerError(f"Your login has ended. Run `memories login {url}` again.")
            return self._write(url, login.client_id, reply).access_token

    def _is_fresh(self, login: Login, refused: str) -> bool:
        return login.access_token != refused and self._clock() < login.expires_at - _EXPIRY_MARGIN

    def _read_for(self, url: str) -> Login:
        if (login := self.read()) is None or login.url != url:
            raise ServerError(f"You are no longer logged in. Run `memories login {url}`.")
        return login

    def _write(self, url: str, client_id: str, tokens: Reply) -> Login:
        match tokens.body:
            case {
                "access_token": str(access),
                "refresh_token": str(refresh),
                "expires_in": int(lifetime),
                "scope": str(scope),
            }:
                login = Login(url, client_id, access, refresh, self._clock() + lifetime, scope)
            case _:
                raise ServerError(f"{url} gave no token: {tokens.reason}")
        draft = private_file(self.path.with_suffix(".new"))
        draft.write_text(json.dumps(login._asdict()), encoding="utf-8")
        sync(draft)
        draft.replace(self.path)  # Readers take no lock, so they must never see half a file.
        sync(self.path.parent)
        return login

    @contextmanager
    def _locked(self, timeout: float) -> Iterator[None]:
        try:
            with private_file(self.path.with_suffix(".lock")).open("r+b") as lock:
                deadline = time.monotonic() + timeout
                while not _try_lock(lock.fileno()):
                    if time.monotonic() > deadline:
                        raise ServerError("Another process is renewing the login. Try again.")
                    time.sleep(_LOCK_POLL)
                yield
        except OSError as error:
            raise ServerError(f"{self.path} cannot be written: {error.strerror}") from error


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
