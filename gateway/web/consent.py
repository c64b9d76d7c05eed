"""/authorize and /consent. The request travels with the browser, and is checked at every step."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from litestar import Response, get, post
from litestar.types import ControllerRouterHandler

from center.access.fence import from_column, to_column
from center.messages import message_key
from gateway.identity.fences import widest
from gateway.identity.people import AGENTMEMORY
from gateway.identity.targets import OWN_VAULT, is_member
from gateway.services import Services
from gateway.web.language import translated
from gateway.web.pages import AnyRequest, Cookies, form_value, form_values, page, see_other
from gateway.web.project_choice import ProjectChoice, commonest_projects
from gateway.web.sign_in import sign_in_url
from oauth import scopes
from oauth.assistants import Assistant
from oauth.authorization import ConsentRequest
from oauth.clients.redirects import stays_on_device
from oauth.connections import Connection
from oauth.errors import BadAuthorization, BadChoice
from oauth.grants.protocol import Reply
from oauth.ports import Target

_MAX_QUERY = 12_000
PERMISSIONS = {
    scopes.READ: (message_key("Read"), message_key("Search and read your memories.")),
    scopes.WRITE: (message_key("Save"), message_key("Add memories, and change those it can read.")),
    scopes.DELETE: (message_key("Forget"), message_key("Remove memories.")),
    scopes.SECRETS: (
        message_key("Secrets"),
        message_key("Reach private notes, files and credentials too."),
    ),
    scopes.TRANSFER: (
        message_key("Import and export"),
        message_key("Read and save in bulk. No private notes or files."),
    ),
}
_USUAL = (scopes.READ, scopes.WRITE)


@dataclass(frozen=True)
class _Answer:
    """How the form is filled in."""

    ticked: Collection[str]
    target: str | None
    """Empty for a new vault, and None if nothing is selected."""
    new_vault: str = ""
    projects: ProjectChoice = field(default_factory=ProjectChoice)


def scopes_by_target(connections: Sequence[Connection]) -> dict[Target, list[str]]:
    """What the connections together may do, and where."""
    held: dict[Target, set[str]] = {}
    for each in connections:
        held.setdefault(Target(each.target, each.target_name), set()).update(each.scope.split())
    return {target: [name for name in PERMISSIONS if name in held[target]] for target in held}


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

    async def review(request: AnyRequest, query: str) -> ConsentRequest | Reply | None:
        return await authorization.review(query, cookies.read(request, "session"))

    async def suggested(question: ConsentRequest, known: Assistant | None) -> _Answer:
        """What it has now, so that one click gives it no more."""
        first = (await services.targets.choices(question.person))[0].id
        if known is None:
            return _Answer(_USUAL, first)
        live = known.live(services.clock())
        latest = (live or known.connections)[0]
        # An ended connection may have been an intruder's, and a new registration may be a
        # namesake, so for those only its limits carry over.
        is_same = live and latest.client_id == question.client.id
        ticked = [scope for scope in latest.scope.split() if is_same or scope in _USUAL]
        target = await services.targets.choice_of(question.person, latest.target)
        projects = ProjectChoice.of(from_column(latest.fence))
        return _Answer(ticked, target if live else target or first, projects=projects)

    async def ask(
        question: ConsentRequest, query: str, answer: _Answer | None = None, error: str = ""
    ) -> Response[bytes]:
        subject = question.person.subject
        known = await services.oauth.assistants.of_client(question.client, subject)
        redirect = urlsplit(question.redirect_uri)
        is_web = redirect.scheme in ("http", "https")
        answer = answer or await suggested(question, known)
        reader = await services.targets.reader(question.person, answer.target)
        center = services.center
        return page(
            "consent",
            400 if error else 200,
            query=query,
            person=question.person,
            client=question.client,
            redirect_host=redirect.hostname if is_web else f"{redirect.scheme}://{redirect.netloc}",
            on_device=stays_on_device(question.redirect_uri),
            permissions=[(scope, *PERMISSIONS[scope]) for scope in question.scopes],
            answer=answer,
            has_vaults=center is not None,
            known_projects=await commonest_projects(center, reader) if center and reader else [],
            own_fence=await services.targets.own_fence(question.person),
            held_fence=widest(known.live(services.clock()) if known else []),
            held=scopes_by_target(known.live(services.clock()) if known else []),
            names=PERMISSIONS,
            is_member=is_member(subject),
            targets=await services.targets.choices(question.person),
            own_vault=OWN_VAULT,
            agentmemory=AGENTMEMORY.id,
            may_create=services.center and not is_member(subject),
            error=error,
        )

    @get("/authorize")
    async def authorize(request: AnyRequest) -> Response[bytes]:
        query = _plain(request.scope["query_string"])
        outcome = await review(request, query)
        if isinstance(outcome, ConsentRequest):
            return see_other(f"/consent?{query}")
        return _onward(outcome, query)

    @get("/consent")
    async def show(request: AnyRequest) -> Response[bytes]:
        query = _plain(request.scope["query_string"])
        outcome = await review(request, query)
        return (
            await ask(outcome, query)
            if isinstance(outcome, ConsentRequest)
            else _onward(outcome, query)
        )

    @post("/consent")
    async def decide(request: AnyRequest) -> Response[bytes]:
        query = _plain((await form_value(request, "request")).encode())
        question = await review(request, query)
        if not isinstance(question, ConsentRequest):
            return _onward(question, query)
        if await form_value(request, "decision") != "allow":
            return _onward(authorization.deny(question), query)
        ticked = await form_values(request, "scope")
        target = (await form_value(request, "target")).strip()
        new_vault = (await form_value(request, "new_vault")).strip()
        projects = await ProjectChoice.sent(request)
        try:
            fence, choice = projects.fence(), target or new_vault
            await services.targets.check_fence(question.person, choice, fence)
            if not target:
                await services.targets.check_new(question.person, new_vault)
            reply = await authorization.allow(question, ticked, choice, to_column(fence))
            return _onward(reply, query)
        except BadChoice as error:
            answer = _Answer(ticked, target, new_vault, projects)
            return await ask(question, query, answer, translated(error))

    return [authorize, show, decide]
