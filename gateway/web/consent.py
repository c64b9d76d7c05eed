"""/authorize and /consent. The request travels with the browser, and is checked at every step."""

from collections.abc import Collection
from urllib.parse import quote, urlsplit

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from gateway.people import AGENTMEMORY
from gateway.services import Services
from gateway.standing import is_member
from gateway.web.pages import AnyRequest, Cookies, form_value, form_values, page, see_other
from gateway.web.sign_in import sign_in_url
from oauth import scopes
from oauth.authorization import Question
from oauth.clients.redirects import stays_on_device
from oauth.errors import BadAuthorization, BadChoice
from oauth.grants.protocol import Reply

_MAX_QUERY = 12_000
PERMISSIONS = {
    scopes.READ: ("Read", "Search and read your memories."),
    scopes.WRITE: ("Save", "Add memories, and change those it can read."),
    scopes.DELETE: ("Forget", "Remove memories."),
    scopes.SECRETS: ("Secrets", "Reach private notes, files and credentials too."),
}


def _plain(query: bytes) -> str:
    """The same query, with nothing left in it that could end a URL or a header."""
    if len(query) > _MAX_QUERY:
        raise BadAuthorization("The request is too long.")
    return quote(query, safe="%&=+:/?@!$'()*,;")


def _onward(outcome: Reply | None, query: str) -> Response[bytes]:
    if outcome is None:
        return see_other(sign_in_url(f"/consent?{query}"))
    return see_other(dict(outcome.headers)["Location"])


def consent_handlers(services: Services, cookies: Cookies) -> list[ControllerRouterHandler]:
    authorization = services.authorization

    async def review(request: AnyRequest, query: str) -> Question | Reply | None:
        return await authorization.review(query, cookies.read(request, "session"))

    async def ask(
        question: Question,
        query: str,
        ticked: Collection[str] = (scopes.READ, scopes.WRITE),
        chosen: str | None = None,
        error: str = "",
    ) -> Response[bytes]:
        targets = await services.targets.choices(question.person)
        redirect = urlsplit(question.redirect_uri)
        is_web = redirect.scheme in ("http", "https")
        return page(
            "consent",
            400 if error else 200,
            query=query,
            person=question.person,
            client=question.client,
            redirect_host=redirect.hostname if is_web else f"{redirect.scheme}://{redirect.netloc}",
            on_device=stays_on_device(question.redirect_uri),
            permissions=[(scope, *PERMISSIONS[scope]) for scope in question.scopes],
            ticked=ticked,
            targets=targets,
            agentmemory=AGENTMEMORY.id,
            chosen=targets[0].id if chosen is None else chosen,
            may_create=services.center and not is_member(question.person.subject),
            error=error,
        )

    @get("/authorize")
    async def authorize(request: AnyRequest) -> Response[bytes]:
        query = _plain(request.scope["query_string"])
        outcome = await review(request, query)
        if isinstance(outcome, Question):
            return see_other(f"/consent?{query}")
        return _onward(outcome, query)

    @get("/consent")
    async def show(request: AnyRequest) -> Response[bytes]:
        query = _plain(request.scope["query_string"])
        outcome = await review(request, query)
        return (
            await ask(outcome, query) if isinstance(outcome, Question) else _onward(outcome, query)
        )

    @post("/consent")
    async def decide(request: AnyRequest) -> Response[bytes]:
        query = _plain((await form_value(request, "request")).encode())
        question = await review(request, query)
        if not isinstance(question, Question):
            return _onward(question, query)
        if await form_value(request, "decision") != "allow":
            return _onward(authorization.deny(question), query)
        ticked = await form_values(request, "scope")
        choice = await form_value(request, "target") or await form_value(request, "new_vault")
        try:
            return _onward(await authorization.allow(question, ticked, choice.strip()), query)
        except BadChoice as error:
            return await ask(question, query, ticked, choice, str(error))

    return [authorize, show, decide]
