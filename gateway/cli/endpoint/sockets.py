"""Both ends of the daemon's socket."""

import os
import socket
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from center.endpoint.client import EndpointClient
from center.errors import Forbidden, Unavailable
from gateway.errors import CannotStart
from gateway.storage.files import private_folder, using

_MAX_ADDRESS_BYTES = 103  # The lower of Linux's and macOS's limits.
_DESCRIPTORS = Path("/proc/self/fd")
_PATIENCE_SECONDS = 600  # A restore copies a whole store.


class NoDaemon(Unavailable):
    pass


def endpoint_folder(home: Path) -> Path:
    """Return the daemon's folder. It is a subfolder, since quickstart's store is in the home."""
    return home.absolute() / "endpoint"


def socket_path(home: Path) -> Path:
    return endpoint_folder(home) / "daemon.sock"


@contextmanager
def listening(home: Path) -> Iterator[socket.socket]:
    path = socket_path(home)
    private_folder(path.parent)
    path.parent.chmod(0o700)
    with _only_daemon(path), socket.socket(socket.AF_UNIX) as listener, _address(path) as address:
        path.unlink(missing_ok=True)  # One that a killed daemon left behind.
        listener.bind(address)
        try:
            path.chmod(0o600)
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def connected(home: Path, token: str | None = None) -> Iterator[EndpointClient]:
    """Connect to the daemon: with a grant's token, or with none as the local owner."""
    path = socket_path(home)
    not_running = NoDaemon("No daemon is running in {home}. Start `memories daemon`.", home=home)
    try:
        found = path.stat()
    except FileNotFoundError:
        raise not_running from None
    if found.st_uid != os.geteuid() or not stat.S_ISSOCK(found.st_mode):
        raise Forbidden("{path} is not a socket of your own, so nothing was sent to it.", path=path)
    with _address(path) as address:
        # Without `verify`, each connection would first load every certificate authority.
        transport = httpx.HTTPTransport(uds=address, verify=False)
        with httpx.Client(transport=transport, timeout=_PATIENCE_SECONDS) as http:
            try:
                yield EndpointClient("http://localhost", token, http=http)
            except Unavailable as error:
                if isinstance(error.__cause__, httpx.ConnectError):
                    raise not_running from None
                if isinstance(error.__cause__, httpx.HTTPError):
                    raise Unavailable(
                        "The daemon in {home} stopped answering.", home=home
                    ) from None
                raise


@contextmanager
def _only_daemon(path: Path) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(using(path, alone=True))
        except CannotStart:
            raise CannotStart(f"A daemon is already running in {path.parent.parent}.") from None
        yield


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """Yield an address for the socket. A path that is too long goes through a descriptor."""
    if len(os.fsencode(path)) <= _MAX_ADDRESS_BYTES:
        yield str(path)
        return
    if not _DESCRIPTORS.is_dir():
        raise CannotStart(f"{path} is too long a path for a socket. Choose a shorter --home.")
    descriptor = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield str(_DESCRIPTORS / str(descriptor) / path.name)
    finally:
        os.close(descriptor)
