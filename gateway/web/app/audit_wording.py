"""The audit log's actions and reasons, as people say them."""

from center.access.chain import Entry
from center.access.scopes import Role
from center.messages import message_key
from gateway.web.language import _
from gateway.web.roles import ROLES

FAMILIES = {
    "credential": message_key("Any use of a secret"),
    "member": message_key("Any change of members"),
    "invitation": message_key("Anything about invitations"),
    "grant": message_key("Any change of temporary access"),
    "request": message_key("Anything about requests"),
    "device": message_key("Anything about devices"),
}
ACTIONS = {
    "account.password": message_key("Password changed"),
    "account.reset": message_key("Password reset"),
    "account.reset_issue": message_key("Password reset link issued"),
    "asset.purge": message_key("Erased for good"),
    "credential.copy": message_key("Secret shown or copied"),
    "credential.otp": message_key("One-time code given"),
    "credential.protect": message_key("Secret moved out of a memory"),
    "device.approve": message_key("Device approved"),
    "device.authorize": message_key("Ticket issued for a device"),
    "device.enroll": message_key("Device enrolled"),
    "device.pair": message_key("Device asked to pair"),
    "device.revoke": message_key("Device revoked"),
    "grant.issue": message_key("Temporary access given"),
    "grant.revoke": message_key("Temporary access revoked"),
    "hook.delete": message_key("Hook deleted"),
    "hook.end": message_key("Hook ended"),
    "hook.set": message_key("Hook saved"),
    "identity.rotate": message_key("Approver's key replaced"),
    "invitation.accept": message_key("Invitation accepted"),
    "invitation.cancel": message_key("Invitation cancelled"),
    "invitation.create": message_key("Invitation made"),
    "member.add": message_key("Member added"),
    "member.password": message_key("Member's password changed"),
    "member.remove": message_key("Member removed"),
    "member.rotate": message_key("Member's sign-in replaced"),
    "member.set": message_key("Member's access changed"),
    "request.approve": message_key("Request approved"),
    "request.cancel": message_key("Request cancelled"),
    "request.claim": message_key("Approved access taken up"),
    "request.create": message_key("More access requested"),
    "request.expire": message_key("Request expired"),
    "request.reject": message_key("Request rejected"),
    "sealed.delete": message_key("Secret withdrawn from a device"),
    "sealed.put": message_key("Secret sealed to a device"),
    "session.elevate": message_key("Owner's session opened"),
    "session.lock": message_key("Vaults locked"),
    "session.unlock": message_key("Vaults unlocked"),
    "store.rekey": message_key("Vault password changed"),
    "store.restore": message_key("Backup restored"),
    "vault.create": message_key("Vault created"),
    "vault.delete": message_key("Vault deleted"),
    "vault.rename": message_key("Vault renamed"),
    "webhook.allow": message_key("Webhook address allowed"),
    "webhook.disallow": message_key("Webhook address no longer allowed"),
}
# The log keeps these in English, as they were hashed.
_REASONS = {
    "given up": message_key("Its holder gave it up."),
    "it expired": message_key("It expired."),
    "its URL is not allowed": message_key("Its address is no longer allowed."),
    "its creator's access ended": message_key("Its creator's access ended."),
    "its device was revoked": message_key("Its device was revoked."),
    "its requester's membership changed or ended": message_key(
        "Whoever asked was changed or removed."
    ),
    "its static grant was removed": message_key("Its token was removed from the settings."),
    "its vault was deleted": message_key("Its vault was deleted."),
    "no grant": message_key("Its access ended."),
    "replaced by another": message_key("Its holder started another in its place."),
}


def action(name: str) -> str:
    """One that a newer replica wrote is shown as it is."""
    key = ACTIONS.get(name) or FAMILIES.get(name)
    return _(key) if key else name


def role(name: str) -> str:
    return _(ROLES[Role(name)][0])


def reason(entry: Entry) -> str:
    """Say why it happened. A request's reason is a person's own text, and stays as it is."""
    text = entry.reason or ""
    first, _space, rest = text.partition(" ")
    if entry.action == "request.create":
        return text
    if text in _REASONS:
        return _(_REASONS[text])
    if first in ACTIONS:
        cause = _("{action}: {who}", action=action(first), who=rest) if rest else action(first)
        return _("It followed from this: {cause}", cause=cause)
    if first == "connection":
        return _("Through an assistant (connection {id})", id=rest)
    if first == "approver":
        return _("Approver's key: {fingerprint}", fingerprint=rest)
    if text.startswith("limited to "):
        return _("Limited to {projects}", projects=text.removeprefix("limited to "))
    return text
