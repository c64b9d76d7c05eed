"""The owner-only file in which an assistant's MCP grant is kept."""

import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from center.access.bearers import GRANT_PREFIX
from center.access.grants import IssuedGrant
from center.errors import Invalid
from gateway.storage.files import private_file

_TOKEN = re.compile(rf"{GRANT_PREFIX}[\w-]+", re.ASCII)
_MAX_BYTES = 1024


def read_token(path: Path) -> str:
    """Read a grant's token. An empty one is refused, as no token would mean the owner."""
    try:
        token = _text(path)
    except OSError as error:
        raise Invalid(
            "{path} cannot be read: {reason}.", path=path, reason=error.strerror
        ) from None
    if not _TOKEN.fullmatch(token):
        raise Invalid(
            "{path} holds no MCP grant as UTF-8 text. `memories mcp grant` writes one.", path=path
        )
    return token


def save_grant(path: Path, issue: Callable[[], IssuedGrant]) -> IssuedGrant:
    """Issue a grant and save its token. The file is tried first, so that no ticket is wasted."""
    try:
        if path.exists() and not _is_replaceable(path):
            raise Invalid(
                "{path} holds something other than a grant, and was left untouched.", path=path
            )
        scratch = TemporaryDirectory(prefix=".memories-", dir=path.parent)
    except OSError as error:
        raise Invalid(
            "{path} cannot be written: {reason}.", path=path, reason=error.strerror
        ) from None
    with scratch as folder:
        whole = private_file(Path(folder, "token"))
        grant = issue()
        whole.write_text(f"{grant.token}\n", encoding="utf-8")
        whole.replace(path)
    return grant


def _is_replaceable(path: Path) -> bool:
    return path.is_file() and (not path.stat().st_size or bool(_TOKEN.fullmatch(_text(path))))


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES).decode("utf-8-sig", "replace").strip()
