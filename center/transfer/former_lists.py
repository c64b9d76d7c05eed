"""Tells whether a lone note or document is in the vault already, as one memory a line.

Earlier releases read every .txt, and every page of bullets, as a list.
"""

from center.messages import Phrase
from center.transfer.operations import Import, Imported
from center.transfer.parts import DELETED, TAKEN
from center.transfer.record import Record
from center.transfer.sources.reading import Reading, Remark


def lookup_of_lines(reading: Reading, project: str) -> Import | None:
    """Say what to ask the vault. None if the source was never read as a list."""
    records = tuple(Record(key=key, body=key) for key in reading.list_keys)
    return Import(records, dry_run=True, project=project) if records else None


def came_as_list(reading: Reading, reply: Imported) -> Remark | None:
    """If the vault knows most of its lines, give the warning for reading it as a list."""
    known = sum(each.result == "revised" or each.why in (DELETED, TAKEN) for each in reply.outcomes)
    if known * 2 <= len(reply.outcomes):
        return None
    why = Phrase(
        "It was imported before as one memory a line, and was read that way again. To add it as "
        "a whole, choose the format {format}.",
        format=reading.format,
    )
    return Remark.of(reading.name, why)
