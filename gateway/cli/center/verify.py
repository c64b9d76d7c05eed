from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import click
import msgspec

from center.access.chain import Entry, Head
from center.client import CenterClient
from center.errors import Corrupt, Invalid, NotFound
from center.validation import in_words
from gateway.cli.center.connection import TOKEN, Connection, connects
from gateway.cli.center.witness import Contradicted, Seen, Witness
from gateway.cli.output import show

_decode_entry = msgspec.json.Decoder(Entry).decode


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--vault", help="Check one vault's entries, which proves less than the whole log.")
@click.option("--forget", is_flag=True, help="Trust anew, as after restoring a backup.")
@click.option("--archived", is_flag=True, help="FILE is old: neither compare nor remember it.")
@connects("either")
def verify(
    center: Connection, file: Path | None, vault: str | None, forget: bool, archived: bool
) -> None:
    """Check the served log, or an exported FILE.

    What was checked is remembered for this user, so a later truncation or rollback is caught.
    A FILE is checked offline, and needs no bearer.
    """
    if archived and (forget or not file):
        raise click.UsageError("--archived goes with a FILE, and without --forget.")
    head: Head | None = None
    if file:
        entries = _exported(file)
        if (first := next(entries, None)) is None:
            raise Invalid("{file} holds no audit entries.", file=file)
        # With no URL to go by, a log is known by how it begins.
        name, entries = center.url or f"the log {first.hash[:16]}", chain([first], entries)
        vault = vault and vault.lower()
    else:
        client = center.open()
        if vault or center.bearer_name == TOKEN:
            vault = _vault_name(client, vault)
        # The head first: the log can only have grown since.
        name, head, entries = client.url, client.audit_head(), client.audit_entries(vault)
    witness = Witness(name) if forget or archived else Witness.recall(name)
    compared = witness.knows(vault)
    try:
        seen = witness.examine(entries, vault, head)
    except Contradicted as error:
        old = "If this is an older export, pass --archived. " if file else ""
        raise Corrupt(
            "{reason}\n{old}If {name} was restored or replaced on purpose, pass --forget.",
            reason=error,
            old=old,
            name=name,
        ) from None
    except Corrupt as error:
        if file and not vault and (only := _only_vault(file)):
            raise Corrupt(
                "{reason}\nIf only {only} was exported, pass --vault {only}.",
                reason=error,
                only=only,
            ) from None
        raise
    if not archived:
        witness.remember()
    _report(name, seen, vault, signed=head is not None, compared=compared)


def _report(name: str, seen: Seen, vault: str | None, *, signed: bool, compared: bool) -> None:
    counts = {"center": name, "entries": seen.entries, "last_sequence": seen.sequence}
    proof = {"whole_log": not vault, "signed_head": signed, "compared_with_earlier": compared}
    show({"verified": True} | counts | proof)
    if vault:
        click.echo(
            f"These are only the entries of {vault}, so not a whole chain: one that was left out "
            "or forged before you first saw it would not show. "
            "The admin token verifies all of it: --as operator.",
            err=True,
        )
    if not signed and not compared:
        click.echo(
            "A file is not signed, and this one was compared with no earlier reading: "
            "a missing end would not show.",
            err=True,
        )


def _vault_name(client: CenterClient, named: str | None) -> str:
    for vault in client.vaults().vaults:
        if named is None or named.lower() in (vault.id, vault.name):
            return vault.name
    raise NotFound("This bearer sees no vault {named}.", named=named)


def _only_vault(file: Path) -> str | None:
    """Return the vault of which the file is a valid export, if there is one."""
    vault = next(_exported(file)).vault
    try:
        Witness("").examine(_exported(file), vault, None)
    except Corrupt:
        return None
    return vault


def _exported(file: Path) -> Iterator[Entry]:
    number = 0
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007 (the refusal names the line)
                if line.strip():
                    yield _decode_entry(line)
    except UnicodeError:
        raise Invalid("{file} is not UTF-8 text. Save it again as UTF-8.", file=file) from None
    except (ValueError, RecursionError) as error:
        raise Invalid(
            "{file}, line {number}, is not an audit entry: {reason} An export has one JSON object "
            "on each line.",
            file=file,
            number=number,
            reason=in_words(error),
        ) from None
