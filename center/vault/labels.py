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
    projects: tuple[str, ...] = ()
    """It is in any one of these. An empty name stands for no project."""

    def labels(self) -> set[str]:
        only_project = self._project_labels() if len(self.projects) == 1 else set()
        return _labels(self, self.linked, [self.writer]) | only_project

    def alternatives(self) -> set[str]:
        """Labels of which one is enough."""
        if self.writers or "" in self.projects:  # No label says that there is no project.
            return _labels(Selection(), False, self.writers)
        return self._project_labels()

    def matches(self, labels: set[str]) -> bool:
        own = {label for label in labels if label.startswith("project:")}
        if self.projects and not (own & self._project_labels() if own else "" in self.projects):
            return False
        return self.labels() <= labels and bool(not self.writers or self.alternatives() & labels)

    def _project_labels(self) -> set[str]:
        return {label for p in self.projects for label in _labels(Selection(project=p), False, ())}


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
