"""`memories save`, `recall`, `context` and `forget`: the tools that an assistant has."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from center.errors import Invalid, NotFound
from gateway.cli.memory_http import Json
from gateway.cli.memory_server import find_server, project_of
from gateway.cli.output import printable
from gateway.cli.running import reporting_errors

_project_option = click.option(
    "--project",
    default=lambda: project_of(Path()),
    help="Pass '' for none. [default: the repository of this git checkout]",
)


@click.command()
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@_project_option
@click.option("--type", "kind", default="", help="Such as fact, preference or decision.")
@click.option("--title", default="", help="For long text.")
@click.option("--tag", "tags", multiple=True, help="Repeat it for several.")
@click.option("--pin", "pinned", is_flag=True, help="Put it in every chat's context.")
@click.option("--date", default="", metavar="YYYY[-MM[-DD]]", help="When it happens.")
@click.option("--expires", default="", metavar="YYYY-MM-DD", help="The last day that it holds.")
@click.option("--supersedes", metavar="ID", multiple=True, help="A memory that it makes untrue.")
@reporting_errors()
def save(words: tuple[str, ...], project: str, kind: str, **fields: object) -> None:
    """Save one memory. With no TEXT, or with -, it is read from standard input."""
    server = find_server()
    content = _standard_input(words) if words in ((), ("-",)) else " ".join(words)
    arguments = {"content": content, "project": project, "type": kind, "format": _format()}
    _print(server.call("memory_save", arguments | fields), lambda saved: _saved(saved, project))


def _standard_input(words: tuple[str, ...]) -> str:
    if not words and sys.stdin.isatty():
        raise click.UsageError("Give the text to save, or pipe it in.")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").rstrip()
    except UnicodeError:
        raise Invalid("Standard input is not UTF-8 text.") from None


def _saved(reply: Json, project: str) -> Iterable[str]:
    outcome = "Already saved" if reply.get("duplicate") else "Saved"
    yield f"{outcome} as {reply['memory']['id']}" + (f" in {project}." if project else ".")
    if replaced := reply.get("superseded"):
        yield f"It replaces {', '.join(replaced)}."
    if moved := reply.get("secrets_moved"):
        yield f"Credentials were moved out of it: {', '.join(moved['placeholders'])}"
    if similar := reply.get("similar"):
        yield "If it makes one of these untrue, save it again with --supersedes ID:"
        yield from map(_indented, similar)
    # The hint is written for a model, and a person has no use for the tools that it names.
    sentences = re.split(r"(?<=\.) ", reply.get("hint", ""))
    yield from (each for each in sentences if each and "memory_update" not in each)


@click.command()
@click.argument("words", metavar="QUERY...", nargs=-1, required=True)
@_project_option
@click.option("--limit", type=int, default=10, show_default=True)
@click.option("--type", "kind", default="", help="Only memories of this type.")
@click.option("--tag", "tags", multiple=True, help="Only memories with this tag.")
@click.option("--include-outdated", is_flag=True, help="Replaced and expired memories too.")
@reporting_errors()
def recall(words: tuple[str, ...], project: str, kind: str, **filters: object) -> None:
    """Search this project's memories and the general ones, the best first.

    With no project it searches everything. The query '*' gives the newest.
    """
    arguments = {"query": " ".join(words), "type": kind, "format": _format()} | filters
    if project:
        arguments |= {"project": project, "include_general": True}
    _print(find_server().call("memory_recall", arguments), lambda found: _found(found, project))


def _found(reply: Json, project: str) -> Iterable[str]:
    if not reply["results"]:
        elsewhere = f" in {project} or the general memories. --project '' searches everything"
        yield f"Nothing was found{elsewhere if project else ''}."
    elif reply.get("weak"):
        yield "Nothing matches well. These are the nearest:"
    yield from map(_hanging, reply["results"])
    if reply.get("truncated"):
        yield "Some of it was cut, to keep this short."


@click.command()
@_project_option
@click.option("--budget", type=int, metavar="TOKENS", help="The most that it may take.")
@reporting_errors()
def context(project: str, budget: int | None) -> None:
    """Show what an assistant is told as a chat starts in this project."""
    arguments: Json = {"project": project, "format": _format()}
    arguments |= {} if budget is None else {"token_budget": budget}
    _print(find_server().call("memory_context", arguments), _sections)


def _sections(reply: Json) -> Iterable[str]:
    sections = {name: lines for name, lines in reply.items() if lines and isinstance(lines, list)}
    if not sections:
        yield "There are no memories yet."
    for name, lines in sections.items():
        yield f"{name.capitalize()}:"
        yield from map(_indented, lines)
    if reply.get("truncated"):
        yield "Some of it was cut. --budget makes room for more."


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@reporting_errors()
def forget(ids: tuple[str, ...]) -> None:
    """Move memories to the trash, by the ids that `recall` shows."""
    reply = find_server().call("memory_forget", {"ids": ids})
    _print(reply, _forgotten)
    if missing := reply.get("missing"):
        raise NotFound("There is nothing with the id {asset}.", asset=", ".join(missing))


def _forgotten(reply: Json) -> Iterable[str]:
    yield f"Forgot {', '.join(reply['ids'])}. To undo that, open Trash in the web app."


def _format() -> str:
    return "lean" if sys.stdout.isatty() else "full"


def _print(reply: Json, lines_of: Callable[[Json], Iterable[str]]) -> None:
    """Print lines on a terminal, and the tool's own JSON in a pipe."""
    if sys.stdout.isatty():
        click.echo(printable("\n".join(lines_of(reply))))
    else:
        click.echo(json.dumps(reply, indent=2))


def _hanging(memory: str) -> str:
    """Indent a memory's later lines, so that none of them passes for another memory."""
    return memory.replace("\n", "\n    ")


def _indented(memory: str) -> str:
    return f"  {_hanging(memory)}"
