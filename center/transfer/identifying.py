"""Tells whether a folder or a graph is a source that was imported before, by its content.

Its name decides its items' ids. So a wrong one overwrites another source, or doubles this one.
"""

import re
from dataclasses import dataclass

from center.transfer.origins import ImportSources, Source, depends_on_name, samples_of
from center.transfer.sources.reading import Reading

_COPY_NUMBER = re.compile(r" ?\(\d+\)$")
"""What a browser adds to the name of a second download."""


def lookup_for(reading: Reading, *other_names: str) -> ImportSources | None:
    """Say what to ask the vault. None if the items have ids of their own, whatever the name."""
    records = list(reading.records.values())
    if not depends_on_name(records, reading.name):
        return None
    names = (reading.name, _COPY_NUMBER.sub("", reading.name), *other_names)
    return ImportSources(samples_of(records), tuple(n[:1024] for n in names if n))


@dataclass(frozen=True)
class Resemblance:
    own_name: str
    sampled: int
    sources: list[Source]
    """The reply to `lookup_for`."""

    def named(self, name: str) -> Source | None:
        return next((each for each in self.sources if each.name == name), None)

    @property
    def likeliest(self) -> Source | None:
        """The source that shares more than half of the smaller one's texts. A namesake wins."""
        candidates = filter(None, (self.named(self.own_name), *self.sources))
        return next((s for s in candidates if s.alike * 2 > min(s.count, self.sampled)), None)

    @property
    def is_in_doubt(self) -> bool:
        """Whether its own name is a different source's, or its content is there under another."""
        return self.likeliest is not self.named(self.own_name)

    @property
    def free_name(self) -> str:
        name, number = self.own_name, 1
        while self.named(name):
            number += 1
            name = f"{self.own_name} {number}"
        return name
