"""Which rows of the audit log a reader wants, as SQL.

An entry names its vault as it was called at the time, and is never rewritten. So a vault's entries
are those under each of its names, from while it had that name.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import JSON, ColumnElement, Text, cast, func, or_, type_coerce

from center.access.chain import Entry
from center.access.messages import AuditFilter
from center.store.tables import audit
from center.store.vault_name import VaultName

Condition = ColumnElement[bool]

_NO_END = 2**63 - 1
# PostgreSQL takes no NUL as text, neither from JSON nor as a parameter.
_WITHOUT_NUL = func.replace(audit.c.fields, "\\u0000", "\\ufffd")
_FIELDS = type_coerce(cast(_WITHOUT_NUL, Text().with_variant(JSON(), "postgresql")), JSON)


def field(name: str) -> ColumnElement[str]:
    value: ColumnElement[str] = _FIELDS[name].as_string()
    return value


def is_action(action: str) -> Condition:
    """That action, or every one of that family, such as `grant`."""
    # The action is the first field of the canonical form, so this needs no JSON parsed.
    start = '{"action":"' + _storable(action) + ('"' if "." in action else ".")
    return audit.c.fields.startswith(start.lower(), autoescape=True)


def matching(wanted: AuditFilter) -> list[Condition]:
    which = [is_action(wanted.action)] if wanted.action else []
    if wanted.since is not None:
        which.append(audit.c.timestamp >= wanted.since)
    if wanted.until is not None:
        which.append(audit.c.timestamp < wanted.until)
    if wanted.objects:
        which.append(field("object").in_(list(map(_storable, wanted.objects))))
    if wanted.person:
        person = _storable(wanted.person)
        which.append(or_(*(field(role) == person for role in ("actor", "subject", "issued_by"))))
    return which


def _storable(text: str) -> str:
    return text.replace("\0", "\ufffd")


class _Period(NamedTuple):
    name: str
    after: int
    last: int


class NamePeriods:
    """When each vault had which name, learnt from the log as it is verified."""

    def __init__(self) -> None:
        self._held_after: dict[str, int] = {}
        self._ended: defaultdict[str, list[_Period]] = defaultdict(list)
        self._renamed: dict[str, str | None] = {}

    def learn(self, entries: Iterable[Entry]) -> None:
        """A rename or a deletion is the last entry under the name that it gives up."""
        for entry in entries:
            name, vault_id, new_name = entry.vault, entry.object, entry.subject
            if entry.action in ("vault.rename", "vault.delete") and name and vault_id:
                period = _Period(name, self._held_after.get(name, 0), entry.sequence)
                self._ended[vault_id].append(period)
                self._held_after[name] = entry.sequence
                self._renamed[vault_id] = new_name

    def entries_of(self, vault: VaultName) -> Condition:
        periods = list(self._ended.get(vault.id, ()))
        if name := self._renamed.get(vault.id, vault.name):
            periods.append(_Period(name, self._held_after.get(name, 0), _NO_END))
        return or_(
            *(
                (audit.c.vault == each.name) & audit.c.sequence.between(each.after + 1, each.last)
                for each in periods
            )
        )
