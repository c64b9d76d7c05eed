"""Random histories against a model that deletes nothing, and walks each bearer's ancestry."""

import asyncio
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from center.access.principal import OPERATOR
from center.errors import Conflict, Forbidden, NotFound, Unauthenticated
from tests.center.access.team import ADMIN_TOKEN, Team

pytestmark = pytest.mark.slow

RIGHTS = {
    "read": "r",
    "write": "w",
    "read_write": "rw",
    "read_write_delete": "rwd",
    "allow_all": "rwd*",
}
ROLES = ["reader", "editor", "admin", "owner"]
CAPS = ["r", "rw", "rwd", "rwd*"]
NAMES, SCOPES = st.sampled_from("abc"), st.sampled_from(list(RIGHTS))
MINUTES, PICK = st.sampled_from([1, 2, 60]), st.integers(0, 11)


def within(scope, rights):
    return set(RIGHTS[scope]) <= set(rights)


def lowest_role(scope):
    return next(rank for rank, cap in enumerate(CAPS) if within(scope, cap))


@dataclass(eq=False)
class Bearer:
    token: str
    subject: str
    scope: str
    role: int
    vault: str = "default"
    sources: tuple = ()
    expiry: float = float("inf")
    depth: int = 0
    id: str | None = None
    own: bool = True
    claimed: bool = False
    ended: bool = False

    def stands(self, now):
        return not self.ended and now < self.expiry and all(s.stands(now) for s in self.sources)

    def may_give(self, scope, until):
        able = self.role >= 2 and self.depth < 2 and not self.claimed and until <= self.expiry
        return able and within(scope, RIGHTS[self.scope]) and within(scope, CAPS[self.role])


class Access(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.loop = tempfile.TemporaryDirectory(), asyncio.Runner()
        self.team = Team(Path(self.folder.name))
        self.operator = Bearer(ADMIN_TOKEN, "center-admin", "allow_all", 3, vault=None)
        self.members, self.grants, self.requests, self.old_tokens = {}, [], [], []

    def teardown(self):
        with self.folder, self.loop:
            self.loop.run(self.team.running.aclose())

    @property
    def now(self):
        return self.team.clock()

    def pick(self, number):
        bearers = [*self.grants[:-4:-1], *self.members.values(), self.operator]
        return bearers[number % len(bearers)]

    def attempt(self, call, allowed):
        try:
            result = self.loop.run(call)
        except (Unauthenticated, Forbidden, NotFound, Conflict):
            result = None
        assert (result is not None) == bool(allowed)
        return result

    @initialize()
    def start(self):
        self.restart()
        for name, scope in zip("abc", ("allow_all", "read_write_delete", "read"), strict=True):
            self.put_member(name, scope, 0, "default")
        # Every history starts with something to lose: approvals, and a chain from a by b to c.
        for name in "bc":
            self.ask_and_approve(name, "read", 60, 0)
        self.issue([(0, "read_write", 60, "b"), (0, "read", 60, "c")])

    @rule()
    def restart(self):
        self.loop.run(self.team.restart())

    @rule(seconds=st.sampled_from([1, 59, 60, 3600]), sweep=st.booleans())
    def jump(self, seconds, sweep):
        self.team.clock.advance(seconds)
        if sweep:
            self.loop.run(self.team.sweep())

    @rule(
        name=NAMES,
        scope=SCOPES,
        role=st.integers(0, 3),
        vault=st.sampled_from(["default"] * 3 + ["x"]),
    )
    def put_member(self, name, scope, role, vault):
        role = max(role, lowest_role(scope))
        wanted = {"scope": scope, "role": ROLES[role], "vault": vault}
        if old := self.members.get(name):
            old.ended = True
        self.loop.run((self.team.set if old else self.team.add)(name, **wanted))
        self.members[name] = Bearer(self.team.tokens[name], name, scope, role, vault)

    @rule(name=NAMES)
    def remove_member(self, name):
        if self.attempt(self.team.members.remove(OPERATOR, name), name in self.members):
            self.members[name].ended = True
            self.old_tokens.append(self.members.pop(name).token)

    @rule(
        orders=st.lists(st.tuples(PICK, SCOPES, MINUTES, st.none() | NAMES), min_size=3, max_size=3)
    )
    def issue(self, orders):
        for number, scope, minutes, name in orders:
            by, until = self.pick(number), self.now + minutes * 60
            vault = by.vault or "default"
            to = by if name in (None, by.subject) else self.members.get(name)
            fits = to and to.vault in (vault, None) and to.role <= by.role
            call = self.team.issue(by.token, scope=scope, minutes=minutes, grantee=name)
            if got := self.attempt(
                call, by.stands(self.now) and by.may_give(scope, until) and fits
            ):
                subject, role = (to.subject, to.role) if to.vault else (got.id, lowest_role(scope))
                terms = (subject, scope, role, vault, (by, to), until, by.depth + 1)
                own = by.own and subject == by.subject
                self.grants.append(Bearer(got.token, *terms, got.id, own))

    @rule(number=PICK, which=PICK)
    def revoke(self, number, which):
        by, grant = self.pick(number), self.grants[which % len(self.grants)]
        entitled = by.stands(self.now) and by.role >= 2 and by.vault in (None, grant.vault)
        if self.attempt(self.team.revoke(by.token, grant), entitled and grant.stands(self.now)):
            grant.ended = True

    @rule(name=NAMES, scope=SCOPES, minutes=MINUTES, number=PICK)
    def ask_and_approve(self, name, scope, minutes, number):
        if asker := self.members.get(name):
            request = self.loop.run(self.team.ask(name, scope=scope, minutes=minutes))
            by = self.pick(number)
            eligible = by.own and by.subject != name and by.vault in (None, asker.vault)
            able = by.stands(self.now) and by.may_give(scope, self.now + minutes * 60)
            if self.attempt(self.team.do(by.token, "approve", request), eligible and able):
                self.requests.append([request, asker, by, "open"])

    @rule(changed_first=st.none() | NAMES)
    def claim_all(self, changed_first):
        if old := self.members.get(changed_first):
            self.put_member(old.subject, old.scope, old.role, old.vault)
        for entry in self.requests:
            self.claim(entry)

    def claim(self, entry):
        request, asker, by, state = entry
        allowed = state == "open" and asker.stands(self.now) and by.stands(self.now)
        if got := self.attempt(self.team.do(asker.subject, "claim", request), allowed):
            entry[-1] = "claimed"
            until, role = min(self.now + request.minutes * 60, by.expiry), min(asker.role, by.role)
            terms = (request.scope, role, asker.vault, (by, asker), until, by.depth + 1, got.id)
            self.grants.append(Bearer(got.token, asker.subject, *terms, own=False, claimed=True))

    @invariant()
    def no_bearer_holds_more_than_its_ancestry_allows_and_nothing_revoked_comes_back(self):
        assert not any(self.loop.run(self.team.alive(*self.old_tokens)))
        for bearer in (*self.members.values(), *self.grants):
            if held := self.attempt(self.team.who(bearer.token), bearer.stands(self.now)):
                assert (held.subject, held.scope) == (bearer.subject, bearer.scope)
                assert (held.role, held.vault.name) == (ROLES[bearer.role], bearer.vault)
                assert (held.expiry or float("inf")) == bearer.expiry
                while bearer.sources and (bearer := bearer.sources[0]):
                    assert within(held.scope, RIGHTS[bearer.scope])
                    assert ROLES.index(held.role) <= bearer.role


TestAccess = Access.TestCase
TestAccess.settings = settings(
    max_examples=20,
    stateful_step_count=15,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
