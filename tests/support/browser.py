"""A person's browser with JavaScript off: it keeps cookies and submits the pages' own forms."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import httpx2


@dataclass
class Form:
    action: str
    fields: dict[str, list[str]] = field(default_factory=dict)
    """What it sends if nothing is touched."""
    choices: dict[str, list[str]] = field(default_factory=dict)
    """Every value of its checkboxes, radios and buttons."""


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.found.append(Form(attrs["action"]))
        elif tag in ("input", "button") and "name" in attrs:
            form, name, value = self.found[-1], attrs["name"], attrs.get("value") or ""
            is_choice = tag == "button" or attrs.get("type") in ("checkbox", "radio")
            if is_choice:
                form.choices.setdefault(name, []).append(value)
            if not is_choice or "checked" in attrs:
                form.fields.setdefault(name, []).append(value)


def form_on(page: httpx2.Response, action: str | None = None) -> Form:
    """The page's first form, or the one with that action."""
    forms = [form for form in _Forms(page.text).found if action in (None, form.action)]
    assert forms, f"{page.status_code} at {page.url.path} has no such form: {page.text}"
    return forms[0]


class Browser:
    """It follows redirects within a site, and stops at one that leaves it."""

    def __init__(self, http: httpx2.AsyncClient):
        self.http = http

    async def open(self, url) -> httpx2.Response:
        return await self._follow(await self.http.get(url, follow_redirects=False))

    async def submit(self, page, action=None, **changes) -> httpx2.Response:
        """A change of None leaves the field out."""
        form = form_on(page, action)
        data = {name: value for name, value in (form.fields | changes).items() if value is not None}
        sent = await self.http.post(page.url.join(form.action), data=data, follow_redirects=False)
        return await self._follow(sent)

    async def authorize(
        self, url, *, email, password, scopes=None, target=None, decision="allow"
    ) -> str:
        """Sign in if asked, decide, and return where the client is called back.

        A target that the page does not list is entered as a new vault.
        """
        page = await self.open(url)
        if page.url.path == "/sign-in":
            page = await self.submit(page, email=email, password=password)
        if not page.is_redirect:
            offered = form_on(page, "/consent").choices
            choices = {"decision": decision}
            if scopes is not None:
                choices["scope"] = scopes.split() if isinstance(scopes, str) else list(scopes)
                assert set(choices["scope"]) <= set(offered["scope"]), offered["scope"]
            if target in offered["target"]:
                choices["target"] = target
            elif target is not None:
                choices |= {"target": "", "new_vault": target}
            page = await self.submit(page, "/consent", **choices)
        assert page.status_code == 303, page.text
        return page.headers["location"]

    async def _follow(self, response):
        while (onward := response.next_request) and onward.url.netloc == response.url.netloc:
            response = await self.http.get(onward.url, follow_redirects=False)
        return response
