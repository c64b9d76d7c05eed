"""Where a command's variables come from."""

import os
from io import StringIO
from pathlib import Path

import platformdirs
from dotenv.parser import parse_stream

from gateway.errors import BadSettings
from gateway.storage.files import private_file

# With any of these set, the operator has said which installation they mean.
_NAMES_AN_INSTALLATION = {
    "PUBLIC_URL",
    "AUTH_SECRET",
    "BETTER_AUTH_SECRET",
    "DATABASE_PATH",
    "DATABASE_URL",
    "AGENTMEMORY_URL",
    "MEMORIES_CENTER_DATA",
    "MEMORIES_CENTER_URL",
    "MEMORIES_CENTER_VAULT_PASSWORD",
}


def read_env_file(path: Path) -> dict[str, str]:
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeError:
        raise BadSettings(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    lines = list(parse_stream(StringIO(text)))
    for line in lines:
        if line.error or (line.key and line.value is None):
            source = line.original.string
            number = line.original.line + source[: -len(source.lstrip())].count("\n")
            raise BadSettings(f"{path}, line {number}: is not NAME=value. Is a quote left open?")
    return {line.key.upper(): line.value for line in lines if line.key and line.value}


def process_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if value.strip()}


def variables() -> dict[str, str]:
    """The environment, over `.env`; and under both, if they name no other, the quickstart's."""
    given = read_env_file(Path(".env")) | process_variables()
    if given.keys() & _NAMES_AN_INSTALLATION:
        return given
    return read_env_file(quickstart_folder() / ".env") | given


def default_quickstart_folder() -> Path:
    return platformdirs.user_data_path("memories")


def quickstart_folder() -> Path:
    """The one that quickstart last served."""
    if _pointer().is_file():
        return Path(_pointer().read_text(encoding="utf-8"))
    return default_quickstart_folder()


def remember_quickstart_folder(folder: Path) -> None:
    if folder != quickstart_folder():
        private_file(_pointer()).write_text(str(folder), encoding="utf-8")


def _pointer() -> Path:
    return platformdirs.user_config_path("memories") / "quickstart-folder"
