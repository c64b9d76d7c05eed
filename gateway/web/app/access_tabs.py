"""The tabs that the pages of Access share."""

from gateway.web.app.context import Context, Reply

_MANAGERS_TABS = (
    ("Requests", "/app/access"),
    ("Members", "/app/access/members"),
    ("Grants", "/app/access/grants"),
    ("Devices", "/app/access/devices"),
    ("Audit log", "/app/access/audit"),
)


def access_tab(ctx: Context, name: str, **values: object) -> Reply:
    tabs = _MANAGERS_TABS if ctx.principal.manages_vault else ()
    return ctx.page(f"access/{name}", tabs=tabs, **values)
