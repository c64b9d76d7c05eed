"""What this user has seen of a Center's audit log, and the rules that hold the Center to it."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
import platformdirs

from center.access import chain
from center.access.chain import Entry, Head, Point
from center.errors import Corrupt
from gateway.storage.files import private_folder

_WHOLE_LOG = "*"


class Contradicted(Corrupt):
    """The audit log differs from the one seen before, though it may be sound in itself."""


class Seen(msgspec.Struct, frozen=True):
    """One reading of the log. The digest covers every hash, as a vault's entries are no chain."""

    sequence: int = 0
    entries: int = 0
    digest: str = ""


class Witness(msgspec.Struct):
    center: str
    head: Head | None = None
    readings: dict[str, Seen] = msgspec.field(default_factory=dict)
    """The last reading by vault, so that one of a part never replaces that of the whole."""

    @classmethod
    def recall(cls, center: str) -> "Witness":
        try:
            return msgspec.json.decode(_file(center).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls(center)
        except ValueError:
            raise Corrupt(
                "{path} is damaged. Restore it, or pass --forget.", path=_file(center)
            ) from None

    def remember(self) -> None:
        file = _file(self.center)
        private_folder(file.parent)
        with NamedTemporaryFile(dir=file.parent, delete=False) as draft:  # Its mode is 0600.
            draft.write(msgspec.json.encode(self))
        Path(draft.name).replace(file)

    def knows(self, vault: str | None) -> bool:
        return (vault or _WHOLE_LOG) in self.readings

    def examine(self, entries: Iterable[Entry], vault: str | None, head: Head | None) -> Seen:
        """Check the whole log or one vault's entries, and add them to what has been seen."""
        if head:
            self._check_head(head)
        before = self.readings.get(vault or _WHOLE_LOG, Seen())
        last, count, digest = Point(), 0, hashlib.sha256()
        for entry in _under_its_names(entries, vault) if vault else entries:
            last = _follow_in_vault(last, entry) if vault else chain.follow(last, [entry])
            count += 1
            digest.update(entry.hash.encode())
            if count == before.entries and digest.hexdigest() != before.digest:
                raise Contradicted(
                    "The entries up to {sequence} are not those seen before.",
                    sequence=before.sequence,
                )
            if _disagrees(self.head, last):
                raise Contradicted(
                    "Entry {sequence} is not the one seen before.", sequence=last.sequence
                )
            if _disagrees(head, last):
                raise Corrupt(
                    "Entry {sequence} is not the one that the Center signed.",
                    sequence=last.sequence,
                )
        if head and not vault and last.sequence < head.sequence:
            raise Corrupt(
                "The log ends at {sequence}, but its head is {head_sequence}.",
                sequence=last.sequence,
                head_sequence=head.sequence,
            )
        known = before.sequence if vault or not self.head else self.head.sequence
        if last.sequence < (known := max(known, before.sequence)):
            raise Contradicted(
                "The log was cut short: it ends at entry {sequence}, and {known} was seen.",
                sequence=last.sequence,
                known=known,
            )
        if count < before.entries:
            raise Contradicted("Entries that were seen before are missing.")
        self.head = head or self.head
        seen = self.readings[vault or _WHOLE_LOG] = Seen(last.sequence, count, digest.hexdigest())
        return seen

    def _check_head(self, head: Head) -> None:
        head.check_signature()
        if not self.head:
            return
        if head.public_key != self.head.public_key:
            raise Contradicted("The head is signed with another key: this is another store.")
        if head.sequence < self.head.sequence:
            raise Contradicted(
                "The log was cut short or rolled back: its head is entry {sequence}, and "
                "{head_sequence} was seen.",
                sequence=head.sequence,
                head_sequence=self.head.sequence,
            )
        if _disagrees(self.head, Point(head.sequence, head.hash)):
            raise Contradicted(
                "Entry {sequence} is not the one seen before.", sequence=head.sequence
            )


def _under_its_names(entries: Iterable[Entry], vault: str) -> Iterator[Entry]:
    """Check that the entries are of one vault, whose renames end at the name that it has now."""
    name, entry = None, None
    for entry in entries:
        if entry.vault is None or name not in (None, entry.vault):
            break
        name = entry.subject if entry.action == "vault.rename" else entry.vault
        yield entry
    else:
        if entry is None or name == vault:
            return
    raise Corrupt(
        "Entry {sequence} is not of the vault {vault}.", sequence=entry.sequence, vault=vault
    )


def _follow_in_vault(last: Point, entry: Entry) -> Point:
    """Check the next entry of one vault. Other vaults leave gaps, so only neighbours link."""
    if entry.sequence <= last.sequence:
        raise Corrupt(
            "The audit log is broken: entry {sequence} was moved or repeated.",
            sequence=entry.sequence,
        )
    is_neighbour = entry.sequence == last.sequence + 1
    return chain.follow(
        last if is_neighbour else Point(entry.sequence - 1, entry.prev_hash), [entry]
    )


def _disagrees(head: Head | None, point: Point) -> bool:
    return head is not None and head.sequence == point.sequence and head.hash != point.hash


def _file(center: str) -> Path:
    name = hashlib.sha256(center.encode()).hexdigest()[:32]
    return platformdirs.user_state_path("memories") / "audit-heads" / f"{name}.json"
