"""A webhook's URL is often a secret, so each of these also needs the right to secrets."""

import secrets
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from center.access.caller import Author
from center.access.rights import Right
from center.errors import Conflict, Forbidden, Invalid, LimitReached, NotFound, TooLarge
from center.hooks.allowlist import Allowlist, Webhook, check_url
from center.hooks.courier import Courier
from center.hooks.creators import Creator, Creators
from center.hooks.deliveries import Deliveries
from center.hooks.hook import Event, Hook, Hooks, Outcome, StoredHook
from center.hooks.notices import Notice, new_secret
from center.hooks.outbox import Outbox
from center.messages import message_key
from center.store.vaults import is_an_accounts
from center.vault.content import Id, Kind, Line
from center.vault.operation import Operation, Written
from center.vault.vault import Vault

MAX_HOOKS = 50
MAX_WEBHOOKS = 50
_READS = Right.READ | Right.SECRETS
_MANAGES = _READS | Right.WRITE
_ALLOWS = Right.ALLOW_ALL | Right.SECRETS
_NO_SUCH_HOOK = message_key("There is no such hook.")

Url = Annotated[str, Meta(min_length=1, max_length=2048)]


class ListedHook(msgspec.Struct, frozen=True):
    id: str
    revision: str
    name: str
    event: Event
    url: str
    kind: Kind | None
    tag: str
    creator: Author
    last: Outcome | None
    delivered: int
    failed: int
    waiting: int = 0
    """Notices that are yet to be sent, or to be tried again."""

    @classmethod
    def of(cls, stored: StoredHook, waiting: int = 0) -> "ListedHook":
        hook = stored.hook
        settings = (hook.name, hook.event, hook.url, hook.kind, hook.tag)
        outcomes = (stored.last, stored.delivered, stored.failed, waiting)
        return cls(hook.id, hook.revision, *settings, hook.creator.author, *outcomes)


class ListedHooks(msgspec.Struct, frozen=True):
    hooks: list[ListedHook]


class WrittenHook(Written, frozen=True):
    secret: str | None = None


class Webhooks(msgspec.Struct, frozen=True):
    webhooks: list[Webhook]


class HookList(Operation[ListedHooks], tag="hook_list", frozen=True):
    """List the vault's hooks, each with its last outcome. Signing secrets are never listed."""

    needs = _READS
    spans_projects = True

    async def run(self, vault: Vault) -> ListedHooks:
        creators, waiting = vault.service(Creators), await Outbox(vault.storage).waiting()
        return ListedHooks(
            [
                ListedHook.of(stored, waiting.get(stored.hook.id, 0))
                for stored in await Hooks(vault.storage).all()
                if not await creators.has_lost_access(vault.storage.sql, stored.hook.creator)
            ]
        )


class HookSet(Operation[WrittenHook], tag="hook_set", frozen=True):
    """Tie an `event`, filtered by `kind` or `tag`, to an allowlisted `url`; with `hook`, update
    one. The reply's `asset` is the hook's id. Its signing `secret` is shown only when it is made
    or rotated. The hook ends with the access of whoever set it last. A vault has at most 50.
    """

    needs = _MANAGES
    spans_projects = True
    destructive = True
    event: Event | None = None
    url: Url | None = None
    name: Line | UnsetType = UNSET
    kind: Kind | UnsetType | None = UNSET
    tag: Line | UnsetType = UNSET
    hook: Id | None = None
    expected_revision: Id | None = None
    rotate_secret: bool = False

    async def run(self, vault: Vault) -> WrittenHook:
        if self.expected_revision and not self.hook:
            raise Invalid("`expected_revision` needs the `hook` to update.")
        await vault.service(Courier).end_lapsed(vault.storage)
        if self.hook:
            old = await _existing(vault, self.hook, self.expected_revision)
        else:
            old = await self._blank(vault)
        webhook = await Allowlist(vault.storage).find(self.url or old.url)
        if webhook is None:
            raise Forbidden("That exact URL is not allowed. Add it with `webhook_allow`.")
        secret = new_secret() if self.rotate_secret or not self.hook else None
        hook = Hook(
            id=old.id,
            revision=_new_revision(),
            name=_given(self.name, old.name),
            event=self.event or old.event,
            url=webhook.url,
            kind=old.kind if self.kind is UNSET else self.kind,
            tag=_given(self.tag, old.tag),
            secret=secret or old.secret,
            creator=Creator.of(vault.caller),
            since=old.since,
        )
        await Hooks(vault.storage).save(hook, webhook.id)
        await vault.audit("hook.set", hook.id)
        return WrittenHook(hook.id, hook.revision, secret=secret)

    async def _blank(self, vault: Vault) -> Hook:
        if not self.event or not self.url:
            raise Invalid("A new hook needs an `event` and a `url`.")
        if await Hooks(vault.storage).count() >= MAX_HOOKS:
            raise TooLarge("A vault has at most {limit} hooks. Delete one first.", limit=MAX_HOOKS)
        since = await vault.storage.sequence()
        hook_id, creator = secrets.token_hex(10), Creator.of(vault.caller)
        return Hook(hook_id, "", "", self.event, self.url, None, "", "", creator, since)


class HookDelete(Operation[Written], tag="hook_delete", frozen=True):
    """Delete a hook for good. Deliveries that are still waiting are not sent."""

    needs = _MANAGES
    spans_projects = True
    destructive = True
    hook: Id
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        if self.expected_revision:
            await _existing(vault, self.hook, self.expected_revision)
        if not await Hooks(vault.storage).remove(self.hook):
            raise NotFound(_NO_SUCH_HOOK)
        await vault.audit("hook.delete", self.hook)
        return Written(self.hook, _new_revision())


class HookFire(Operation[Written], tag="hook_fire", frozen=True):
    """Queue a `manual` notice for one hook, whatever its event and filters, naming `asset` if
    that is given. `hook_list` shows how it went.
    """

    needs = _MANAGES
    spans_projects = True
    hook: Id
    asset: Id | None = None

    async def run(self, vault: Vault) -> Written:
        await vault.service(Courier).end_lapsed(vault.storage)
        hook = await _existing(vault, self.hook)
        if self.asset:
            notice = Notice.of("manual", vault.now, await vault.head(self.asset))
        else:
            notice = Notice("manual", vault.now)
        if await vault.service(Deliveries).queue(vault.storage, hook.id, [notice]):
            raise LimitReached("Too many deliveries are waiting. Try again later.")
        return Written(hook.id, hook.revision)


class WebhookList(Operation[Webhooks], tag="webhook_list", frozen=True):
    """List the exact URLs that the vault's hooks may call."""

    needs = _READS
    spans_projects = True

    async def run(self, vault: Vault) -> Webhooks:
        return Webhooks(await Allowlist(vault.storage).all())


class WebhookAllow(Operation[Written], tag="webhook_allow", frozen=True):
    """Let hooks call exactly this https `url`. A vault allows at most 50."""

    needs = _ALLOWS
    spans_projects = True
    url: Url

    async def run(self, vault: Vault) -> Written:
        # Anyone may have an account, and must not be able to make the server call out.
        if await is_an_accounts(vault.storage.sql, vault.storage.vault):
            raise Forbidden("An account's vault cannot have webhooks.")
        check_url(self.url)
        allowlist = Allowlist(vault.storage)
        if found := await allowlist.find(self.url):
            return Written(found.id, found.revision, duplicate=True)
        if len(await allowlist.all()) >= MAX_WEBHOOKS:
            raise TooLarge(
                "A vault allows at most {limit} URLs. Disallow one first.", limit=MAX_WEBHOOKS
            )
        webhook = Webhook(allowlist.id_of(self.url), _new_revision(), self.url, vault.now)
        await allowlist.add(webhook)
        await vault.audit("webhook.allow", webhook.id)
        return Written(webhook.id, webhook.revision)


class WebhookDisallow(Operation[Written], tag="webhook_disallow", frozen=True):
    """Take a `url` off the allowlist, and delete every hook that calls it."""

    needs = _ALLOWS
    spans_projects = True
    destructive = True
    url: Url

    async def run(self, vault: Vault) -> Written:
        allowlist = Allowlist(vault.storage)
        webhook_id = allowlist.id_of(self.url)
        if not await allowlist.remove(webhook_id):
            raise NotFound("That exact URL is not on the allowlist.")
        await vault.audit("webhook.disallow", webhook_id)
        return Written(webhook_id, _new_revision())


async def _existing(vault: Vault, hook_id: str, expected_revision: str | None = None) -> Hook:
    hook = await Hooks(vault.storage).find(hook_id)
    if hook is None:
        raise NotFound(_NO_SUCH_HOOK)
    if expected_revision not in (None, hook.revision):
        raise Conflict("The hook has changed since that revision. List it again, then retry.")
    return hook


def _given(value: str | UnsetType, otherwise: str) -> str:
    return otherwise if value is UNSET else value


def _new_revision() -> str:
    return secrets.token_hex(8)


OPERATIONS = (HookList, HookSet, HookDelete, HookFire, WebhookList, WebhookAllow, WebhookDisallow)
