"""The image's entry point: it leaves root, then replaces itself with the command."""

import os
import signal
import socket
import sys
from pathlib import Path

from gateway.errors import BadSettings, CannotStart
from seed.volume import DataFolder, RefusedPath, drop_privileges, hand_over

_PLACES = ("DATABASE_PATH", "DATABASE_URL", "MEMORIES_CENTER_DATA")


def leave_root() -> None:
    """Every command calls this, since a shell in the container does not pass the entry point."""
    if not os.environ.get("MEMORIES_CONTAINER") or os.geteuid() != 0:
        return
    # Never from a .env file, which the server's own user might have written.
    mounted = os.environ.get("RAILWAY_VOLUME_MOUNT_PATH", "").strip()
    volumes = list(dict.fromkeys([Path(mounted or "/data"), Path("/data")]))
    try:
        hand_over([*_data_folders(), *_model_cache(volumes)], volumes)
    except RefusedPath as error:
        raise BadSettings(str(error)) from error
    drop_privileges()
    # Libraries look for their files under HOME, and fail where they may not look.
    os.environ["HOME"] = "/home/memories"


def _data_folders() -> list[DataFolder]:
    from gateway.cli.environment import variables
    from gateway.config.settings import Settings
    from gateway.storage.stores import center_file

    settings = Settings.load({name: text for name, text in variables().items() if name in _PLACES})
    folders, databases = [], {"DATABASE_PATH": settings.database_path}
    if data := settings.memories_center_data:
        folders.append(DataFolder("MEMORIES_CENTER_DATA", data))
        databases["MEMORIES_CENTER_DATA"] = center_file(data)
    if not settings.database_url:
        folders += [DataFolder(name, file.parent, file.name) for name, file in databases.items()]
    return folders


def _model_cache(volumes: list[Path]) -> list[DataFolder]:
    """On PostgreSQL, nothing else would make any of the volume writable."""
    cache = Path(os.environ.get("HF_HOME", ""))
    is_used = os.environ.get("MEMORIES_EMBEDDING_MODEL") and any(map(cache.is_relative_to, volumes))
    return [DataFolder("HF_HOME", cache)] if is_used else []


def main(command: list[str]) -> None:
    if not command:
        sys.exit("Give a command to run, such as `memories serve`.")
    if os.environ.get("HOST") == "::" and not socket.has_dualstack_ipv6():
        os.environ["HOST"] = "0.0.0.0"  # noqa: S104 (every address, on a kernel with no IPv6)
    try:
        leave_root()
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec keeps that.
        os.execvp(command[0], command)  # noqa: S606
    except CannotStart as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
