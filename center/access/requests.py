"""Permission requests: a member asks, an admin decides, and the member claims the grant, once."""

import secrets
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import structs
from sqlalchemy import ColumnElement, delete, exists, func, insert, not_, select, update

from center.access.bearers import StoredRow
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.devices import ACTIVE
from center.access.fence import covers, from_column, narrowed, to_column
from center.access.grants import IssuedGrant, Terms, check_may_give, create_grant
from center.access.messages import NewRequest as NewRequest
from center.access.messages import Reason as Reason
from center.access.messages import Request as Request
from center.access.messages import RequestList as RequestList
from center.access.messages import RequestStatus
from center.access.principal import OPERATOR, OPERATOR_ID, SYSTEM_ID, Principal
from center.access.scopes import Scope
from center.errors import Conflict, Forbidden, Invalid, LimitReached, NotFound
from center.ports import Sql
from center.store.tables import devices, members, requests, vaults
from center.store.vaults import VaultName

MAX_PENDING_PER_REQUESTER = 20
MAX_PENDING_PER_VAULT = 200
OPEN_SECONDS = 7 * 86400
PAIRING_SECONDS = 300
RETENTION_SECONDS = 30 * 86400
_CLOCK_SKEW = 60
_MAX_LISTED = 1000

Status = RequestStatus
Decision = Literal["approved", "rejected"]

_REQUESTS = select(requests, vaults.c.name.label("vault_name")).join(vaults)
_PENDING = requests.c.status == "pending"
UNCLAIMED = (requests.c.status == "approved") & requests.c.claimed_grant.is_(None)
_UNCLAIMED_GRANT = UNCLAIMED & requests.c.device.is_(None)
_OPEN = _PENDING | UNCLAIMED


def check_may_decide(by: Principal, request: Request, now: int) -> None:
    if by.device:
        raise Forbidden("A device decides no requests.")
    _check_own_bearer(by)
    if by.vault:
        by.content_vault(request.vault_id)
    if by.subject == request.requester:
        raise Forbidden("Nobody decides their own request.")
    if request.approvers and by.subject not in request.approvers:
        raise Forbidden("This request names other approvers.")
    if not covers(by.fence, request.fence):
        raise Forbidden("This request reaches beyond your own projects.")
    check_may_give(by, request.scope, now + request.minutes * 60)


def _check_own_bearer(by: Principal) -> None:
    if by.borrowed:
        raise Forbidden("This grant was issued by someone else. Use your member token.")


def _is_requester(by: Principal, request: Request) -> bool:
    is_same = by.vault and (by.subject, by.vault.id) == (request.requester, request.vault_id)
    return bool(is_same) and covers(by.fence, request.fence)


class Requests(AccessService):
    async def create(self, by: Principal, wanted: NewRequest) -> Request:
        if by.vault is None:
            raise Forbidden("The operator needs no permission: issue a grant instead.")
        await self.sweep()
        async with self.change(by) as change:
            return await self.open(change, by, wanted)

    async def open(
        self, change: Change, by: Principal, wanted: NewRequest, device: str | None = None
    ) -> Request:
        vault, scope = by.content_vault(wanted.vault), Scope.parse(wanted.scope, wanted.write)
        approvers = tuple(dict.fromkeys(wanted.approvers))
        for approver in approvers:
            await self._check_approver(change, by, approver)
        await _check_room(change.sql, vault, by.subject)
        row = {
            "id": secrets.token_hex(16),
            "status": "pending",
            "requester": by.subject,
            "generation": by.generation,
            "vault": vault.id,
            "scope": scope,
            "minutes": wanted.minutes,
            "reason": wanted.reason,
            "approvers": " ".join(approvers),
            "created": change.now,
            "changed": change.now,
            "device": device,
            "fence": to_column(narrowed(by.fence, wanted.fence)),
        }
        await change.sql.execute(insert(requests), row)
        request = _request(await _load(change.sql, str(row["id"])))
        await change.record(_event("request.create", request, reason=request.reason or None))
        return request

    async def load(self, change: Change, request_id: str) -> Request:
        return _request(await _load(change.sql, request_id))

    async def find(
        self, by: Principal, named_vault: str | None = None, status: Status | None = None
    ) -> RequestList:
        """List the requests that the caller made or may decide: the open, then the newest."""
        await self.sweep()
        query = _REQUESTS.order_by(not_(_OPEN), requests.c.created.desc()).limit(_MAX_LISTED)
        if vault := await self.vault_in_view(by, named_vault):
            query = query.where(requests.c.vault == vault.id)
        if status:
            query = query.where(requests.c.status == status)
        if not by.role.manages_access:
            query = query.where(requests.c.requester == by.subject)
        found = map(_request, await self.store.execute(query))
        return RequestList([request for request in found if self._sees(by, request)])

    async def get(self, by: Principal, request_id: str) -> Request:
        await self.sweep()
        await self.bearers.recheck(self.store, by)
        return await self.seen(self.store, by, request_id)

    async def seen(self, sql: Sql, by: Principal, request_id: str) -> Request:
        """Load a request that the caller made or may decide."""
        request = _request(await _load(sql, request_id))
        if not self._sees(by, request):
            raise NotFound("There is no such request.")
        return request

    async def waiting_for(self, standings: Sequence[Principal]) -> Counter[str]:
        """Count, by vault id, the requests that someone can now decide or claim.

        `standings` has their principal in each vault. It is one indexed read, and writes nothing.
        """
        now, by_vault = self.store.now(), {by.content_vault().id: by for by in standings}
        query = _REQUESTS.where(requests.c.vault.in_(by_vault), _OPEN, not_(_overdue(now)))
        waiting: Counter[str] = Counter()
        for request in map(_request, await self.store.execute(query)):
            by = by_vault[request.vault_id]
            if _is_requester(by, request):
                waiting[request.vault_id] += request.status == "approved" and not request.device
            else:
                waiting[request.vault_id] += request.status == "pending" and self._sees(by, request)
        return +waiting

    async def approve(self, by: Principal, request_id: str) -> Request:
        """Approve a request. This issues no token, since only the requester may see it."""
        await self.sweep()
        async with self.change(by) as change:
            request = await self.decide(change, by, request_id, "approved")
            if request.device:
                raise Invalid(
                    "A pairing is approved with an attestation. "
                    "Run `memories device approver approve` with the code that the device shows."
                )
            return request

    async def reject(self, by: Principal, request_id: str) -> Request:
        await self.sweep()
        async with self.change(by) as change:
            return await self.decide(change, by, request_id, "rejected")

    async def retract(self, by: Principal, request_id: str) -> None:
        """Take an approval back before it is claimed. The request is then rejected."""
        await self.sweep()
        async with self.change(by) as change:
            await self.decide(change, by, request_id, "rejected", _UNCLAIMED_GRANT)

    async def cancel(self, by: Principal, request_id: str) -> Request:
        return await self._withdraw(by, request_id, _PENDING)

    async def decline(self, by: Principal, request_id: str) -> Request:
        """Cancel one's own request after it was approved, instead of claiming it."""
        return await self._withdraw(by, request_id, _UNCLAIMED_GRANT)

    async def _withdraw(
        self, by: Principal, request_id: str, only_if: ColumnElement[bool]
    ) -> Request:
        _check_own_bearer(by)
        await self.sweep()
        async with self.change(by) as change:
            request = _request(await _load(change.sql, request_id))
            if not _is_requester(by, request):
                raise Forbidden("Only its requester cancels a request.")
            await _move(change, request, only_if, status="cancelled")
            await change.record(_event("request.cancel", request))
            return structs.replace(request, status="cancelled", changed=change.now)

    async def claim(self, by: Principal, request_id: str) -> IssuedGrant:
        await self.sweep()
        async with self.change(by, issues=True) as change:
            return await self.redeem(change, by, request_id)

    async def redeem(self, change: Change, by: Principal, request_id: str) -> IssuedGrant:
        row = await _load(change.sql, request_id)
        request, vault = _request(row), VaultName(row.vault, row.vault_name)
        if by.kind != "member" or not _is_requester(by, request):
            raise Forbidden("Only its requester claims a request, with their member token.")
        if by.generation != row.generation and not request.claimed:
            raise Forbidden("Your membership has changed since you asked. Ask again.")
        if request.status != "approved" or request.claimed:
            raise _too_late(request)
        approver = await self._approver(change.sql, row, vault)
        expiry = change.now + request.minutes * 60
        if request.device:
            expiry = await _attested_until(change, request.device)
        expiry = min(expiry, approver.expiry or expiry)
        terms = (request.scope, expiry, request.id, request.device, request.fence)
        grant = await create_grant(change, Terms(approver, by, vault, *terms))
        await _move(change, request, UNCLAIMED, claimed_grant=grant.id)
        await change.record(_event("request.claim", request, grant=grant.id))
        return grant

    async def sweep(self) -> None:
        """End lapsed requests, in its own transaction so that a later refusal cannot undo it."""
        now = self.store.now()
        overdue = _overdue(now)
        stale = not_(_OPEN) & (requests.c.changed <= now - RETENTION_SECONDS)
        # Dated by a clock that ran fast, it would stay open until the clock caught up.
        ahead = _OPEN & (requests.c.changed > now + _CLOCK_SKEW)
        due = select(requests.c.id).where(overdue | stale | ahead).limit(1)
        if self.store.restart_required or not (await self.store.execute(due)).first():
            return
        async with self.change(None) as change:
            for row in await change.sql.execute(_REQUESTS.where(overdue)):
                await _move(change, _request(row), _OPEN, status="expired")
                await change.record(_event("request.expire", _request(row), actor=SYSTEM_ID))
            await change.sql.execute(delete(requests).where(stale))
            await change.sql.execute(update(requests).where(ahead).values(changed=now))
            future = requests.c.created > now + _CLOCK_SKEW
            await change.sql.execute(update(requests).where(_OPEN, future).values(created=now))

    async def decide(
        self,
        change: Change,
        by: Principal,
        request_id: str,
        status: Decision,
        only_if: ColumnElement[bool] = _PENDING,
    ) -> Request:
        request = await self.load(change, request_id)
        check_may_decide(by, request, change.now)
        await _move(
            change,
            request,
            only_if,
            status=status,
            decided_by=by.subject,
            decider_generation=by.generation,
            decider_grant=by.grant,
        )
        action = "request.approve" if status == "approved" else "request.reject"
        await change.record(_event(action, request))
        return structs.replace(request, status=status, changed=change.now, decided_by=by.subject)

    async def _approver(self, sql: Sql, row: StoredRow, vault: VaultName) -> Principal:
        """Find who approved the request, if they still have that authority."""
        if row.decider_grant:
            approver = await self.bearers.grant(sql, row.decider_grant)
        elif row.decided_by == OPERATOR_ID:
            approver = OPERATOR
        elif row.decided_by.startswith("owner:"):
            approver = Principal.owner(row.decided_by, vault)
        else:
            approver = await self.bearers.named(sql, row.decided_by)
        if approver is None or approver.generation != row.decider_generation:
            raise Forbidden("The approver's access has changed or ended. Ask again.")
        return approver

    async def _check_approver(self, change: Change, by: Principal, subject: str) -> None:
        if subject != OPERATOR_ID:
            named = await self.bearers.named(change.sql, subject)
            if named is None or named.vault != by.vault or not named.role.manages_access:
                raise Invalid(
                    "An approver is an admin or owner of this vault, or {operator_id}.",
                    operator_id=OPERATOR_ID,
                )

    def _sees(self, by: Principal, request: Request) -> bool:
        try:
            if not _is_requester(by, request):
                check_may_decide(by, request, self.store.now())
        except Forbidden:
            return False
        return True


async def end_outdated_requests(change: Change, why: str | None) -> None:
    """Cancel the open requests of members who were changed or removed, and so cannot claim them."""
    has_changed = exists().where(
        members.c.id == requests.c.requester, members.c.generation != requests.c.generation
    )
    # A pairing checks its member at each step, and lapses within minutes.
    outdated = _REQUESTS.where(_OPEN, requests.c.device.is_(None), has_changed)
    for row in (await change.sql.execute(outdated)).all():
        await _move(change, _request(row), _OPEN, status="cancelled")
        reason = "its requester's membership changed or ended"
        await change.record(_event("request.cancel", _request(row), SYSTEM_ID, reason))


def _overdue(now: int) -> ColumnElement[bool]:
    unattested = _PENDING & requests.c.device.is_not(None)
    is_old = _OPEN & (requests.c.changed <= now - OPEN_SECONDS)
    return is_old | (unattested & (requests.c.created <= now - PAIRING_SECONDS))


async def _load(sql: Sql, request_id: str) -> StoredRow:
    query = _REQUESTS.where(requests.c.id == request_id)
    row = (await sql.execute(query)).first() if request_id.isprintable() else None
    if row is None:
        raise NotFound("There is no such request.")
    return row


async def _attested_until(change: Change, device: str) -> int:
    query = select(devices.c.expiry).where(devices.c.id == device, ACTIVE)
    expiry: int | None = (await change.sql.execute(query, {"now": change.now})).scalar()
    if expiry is None:
        raise Forbidden("This device was revoked, or its attestation has expired. Pair it again.")
    return expiry


async def _move(
    change: Change, request: Request, only_if: ColumnElement[bool], **values: object
) -> None:
    still = update(requests).where(requests.c.id == request.id, only_if)
    if not (await change.sql.execute(still.values(changed=change.now, **values))).rowcount:
        raise _too_late(request)


def _too_late(request: Request) -> Conflict:
    if request.claimed:
        return Conflict("This request is claimed already.")
    return {
        "pending": Conflict("This request is pending."),
        "approved": Conflict("This request is approved."),
        "rejected": Conflict("This request is rejected."),
        "cancelled": Conflict("This request is cancelled."),
        "expired": Conflict("This request is expired."),
    }[request.status]


async def _check_room(sql: Sql, vault: VaultName, requester: str) -> None:
    counts = select(func.count(), func.count().filter(requests.c.requester == requester))
    everyone, own = (await sql.execute(counts.where(requests.c.vault == vault.id, _PENDING))).one()
    if own >= MAX_PENDING_PER_REQUESTER:
        raise LimitReached("You have {own} pending requests. Cancel one first.", own=own)
    if everyone >= MAX_PENDING_PER_VAULT:
        raise LimitReached(
            "This vault has {everyone} pending requests. Try again later.", everyone=everyone
        )


def _request(row: StoredRow) -> Request:
    return Request(
        id=row.id,
        status=row.status,
        requester=row.requester,
        vault=row.vault_name,
        vault_id=row.vault,
        scope=Scope(row.scope),
        minutes=row.minutes,
        reason=row.reason,
        approvers=tuple(row.approvers.split()),
        created=row.created,
        changed=row.changed,
        decided_by=row.decided_by,
        claimed=row.claimed_grant is not None,
        device=row.device,
    ).behind(from_column(row.fence))


def _event(
    action: str,
    request: Request,
    actor: str | None = None,
    reason: str | None = None,
    grant: str | None = None,
) -> Event:
    return Event(
        action,
        actor=actor,
        subject=request.requester,
        scope=request.scope,
        vault=request.vault,
        reason=reason,
        request_id=request.id,
        object=grant,
    )
