"""Where a command's variables come from."""

import os
from pathlib import Path

import platformdirs

from gateway.errors import BadSettings
from gateway.patches.dotenv_lines import BadLine, read_assignments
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
    try:
        return {name.upper(): value for name, value in read_assignments(text) if value}
    except BadLine as line:
        raise BadSettings(
            f"{path}, line {line.number}: is not NAME=value. Is a quote left open?"
        ) from None


def process_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if value.strip()}


def variables(*, quietly: bool = False) -> dict[str, str]:
    """The environment, over `.env`; and under both, if they name no other, the quickstart's."""
    given = read_env_file(Path(".env")) | process_variables()
    if given.keys() & _NAMES_AN_INSTALLATION:
        return given
    if not quietly:
        _say_which_quickstart()
    return read_env_file(quickstart_folder() / ".env") | given


def _say_which_quickstart() -> None:
    """Once for each command, and only where there is another that the user might mean."""
    import click  # Not at the top, since a hook has no time for it.

    used, context = quickstart_folder(), click.get_current_context(silent=True)
    known = dict.fromkeys([_folder_in(_previous_pointer()), default_quickstart_folder()])
    others = [str(each) for each in known if each != used and (each / ".env").is_file()]
    if others and context and __name__ not in context.meta:
        context.meta[__name__] = used
        click.echo(
            f"Using the quickstart in {used}, which was served last. "
            f"For the one in {' or '.join(others)}, run this in that folder.",
            err=True,
        )


def default_quickstart_folder() -> Path:
    return platformdirs.user_data_path("memories").resolve()


def quickstart_folder() -> Path:
    """The one that quickstart last served."""
    return _folder_in(_pointer())


def remember_quickstart_folder(folder: Path) -> None:
    if folder != (previous := quickstart_folder()):
        private_file(_previous_pointer()).write_text(str(previous), encoding="utf-8")
        private_file(_pointer()).write_text(str(folder), encoding="utf-8")


def _folder_in(pointer: Path) -> Path:
    if pointer.is_file():
        return Path(pointer.read_text(encoding="utf-8"))
    return default_quickstart_folder()


def _previous_pointer() -> Path:
    return _pointer().with_name("previous-quickstart-folder")


def _pointer() -> Path:
    return platformdirs.user_config_path("memories") / "quickstart-folder"
