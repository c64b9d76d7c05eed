"""The tabs that the pages of Access share."""

from center.messages import message_key
from gateway.web.app.context import Context, Reply

_MANAGERS_TABS = (
    (message_key("Requests"), "/app/access"),
    (message_key("Members"), "/app/access/members"),
    (message_key("Grants"), "/app/access/grants"),
    (message_key("Devices"), "/app/access/devices"),
    (message_key("Audit log"), "/app/access/audit"),
)


def access_tab(ctx: Context, name: str, **values: object) -> Reply:
    tabs = _MANAGERS_TABS if ctx.principal.manages_vault else ()
    return ctx.page(f"access/{name}", tabs=tabs, **values)
