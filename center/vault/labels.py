"""What a listing can filter by. On disk each label is a short keyed hash."""

from collections.abc import Iterable
from dataclasses import dataclass

from center.store.keys import VaultKeys
from center.vault.content import Content, Kind, project_key
from center.vault.revision import Revision


@dataclass(frozen=True)
class Selection:
    """The filters of a listing. An empty field selects everything."""

    kind: Kind | None = None
    form: str = ""
    card_type: str = ""
    category: str = ""
    project: str = ""
    tags: tuple[str, ...] = ()
    pinned: bool = False
    linked: bool = False
    writer: str = ""
    """The connection or subject that wrote the head."""
    deleted: bool = False
    since: int | None = None
    until: int | None = None
    excluded: tuple[str, ...] = ()
    writers: tuple[str, ...] = ()
    """Any one of these wrote it."""
    by_text_time: bool = False
    current_at: int | None = None
    """Leave out what is outdated at that time."""

    def labels(self) -> set[str]:
        return _labels(self, self.linked, [self.writer])

    def alternatives(self) -> set[str]:
        """Labels of which one is enough."""
        return _labels(Selection(), False, self.writers)

    def matches(self, labels: set[str]) -> bool:
        return self.labels() <= labels and bool(not self.writers or self.alternatives() & labels)


def labels_of(revision: Revision) -> set[str]:
    author = revision.stamp.author
    writers = [author.subject, author.connection or ""]
    return _labels(revision.content, bool(revision.content.links), writers)


def blinded(keys: VaultKeys, label: str) -> str:
    """Hash a label for storage. Hashes can collide, so confirm a match once the row is open."""
    return f"{keys.fingerprint(label.encode())[:4].hex()} "


def _labels(source: Content | Selection, linked: bool, writers: Iterable[str]) -> set[str]:
    pairs = [
        ("kind", source.kind),
        ("form", source.form),
        ("card_type", source.card_type),
        ("category", source.category.casefold()),
        ("project", source.project and (project_key(source.project) or source.project)),
        ("pinned", source.pinned),
        ("linked", linked),
        *(("tag", tag.casefold()) for tag in source.tags),
        *(("writer", writer) for writer in writers),
    ]
    return {f"{name}:{value}" for name, value in pairs if value}
