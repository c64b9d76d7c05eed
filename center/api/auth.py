"""/v1/auth: registering and signing in."""

import msgspec
from litestar import Response, Router, get
from litestar.openapi import ResponseSpec
from litestar.params import JSONBody
from litestar.types import Guard

from center.access.sessions import NewSession
from center.accounts.accounts import ResetCode
from center.accounts.registration import Mode, Registration
from center.api.calls import Call, Routes, operator_only, post
from center.center import Center
from center.errors import Forbidden, Malformed

MAX_BODY_BYTES = 4 * 1024


class AuthConfig(msgspec.Struct, frozen=True):
    registration_enabled: bool
    registration_mode: Mode


class Accepted(msgspec.Struct, frozen=True):
    ok: bool


class _Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class NewAccount(_Body, frozen=True):
    email: str | None = None
    locale: str | None = None
    username: str | None = None
    password: str | None = None


class Verification(_Body, frozen=True):
    email: str
    code: str
    password: str


class Login(_Body, frozen=True):
    identity: str
    password: str


class PasswordChange(_Body, frozen=True):
    password: str
    new_password: str
    end_connections: bool = False


class ResetRequest(_Body, frozen=True):
    identity: str


class Reset(_Body, frozen=True):
    code: str
    password: str


def auth_routes(center: Center, bearer: Guard) -> Router:
    registration = center.registration

    @get("/config")
    async def get_auth_config() -> AuthConfig:
        """Whether registration is open, and its mode."""
        if registration is None:
            return AuthConfig(False, "email")
        return AuthConfig(registration.is_open, registration.mode)

    names = ("register", "verify", "login", "logout", "password", "reset", "reset-code")

    @post([f"/{name}" for name in names], include_in_schema=False)
    async def without_accounts() -> None:
        raise Forbidden("This server has no accounts. Its operator can give it an auth config.")

    handlers: Routes = [without_accounts]
    if registration:
        signed_in = Router(
            "/",
            route_handlers=_with_a_bearer(center, registration),
            guards=[bearer],
            security=[{"bearer": []}],
        )
        handlers = [*_for_anyone(registration), signed_in]
    return Router(
        "/auth",
        route_handlers=[get_auth_config, *handlers],
        request_max_body_size=MAX_BODY_BYTES,
        tags=["Accounts"],
    )


def _for_anyone(registration: Registration) -> Routes:
    @post("/register", responses={202: ResponseSpec(None, description="A code may be on its way.")})
    async def register(data: JSONBody[NewAccount]) -> Response[NewSession]:
        """`username` and `password` give a session. `email` gives 202, known or not."""
        match data:
            case NewAccount(email=str(email), username=None, password=None):
                await registration.by_email(email, data.locale or "")
                return Response(Accepted(True), status_code=202)  # type: ignore[arg-type]
            case NewAccount(email=None, username=str(username), password=str(password)):
                return Response(await registration.by_username(username, password))
        raise Malformed("Send `email` with no password, or `username` and `password`.")

    @post("/verify")
    async def verify(data: JSONBody[Verification]) -> NewSession:
        """Create the account with the mailed code, and choose its password."""
        return await registration.verify(data.email, data.code, data.password)

    @post("/login")
    async def login(data: JSONBody[Login]) -> NewSession:
        """The identity is an e-mail address or a username."""
        return await registration.accounts.login(data.identity, data.password)

    @post("/reset")
    async def reset_password(data: JSONBody[Reset]) -> NewSession:
        """Set a new password with the operator's code. It ends all the account's other access."""
        return await registration.accounts.reset(data.code, data.password)

    return [register, verify, login, reset_password]


def _with_a_bearer(center: Center, registration: Registration) -> Routes:
    @post("/logout")
    async def logout(request: Call) -> Accepted:
        """End this session."""
        await center.sessions.end(request.user)
        return Accepted(True)

    @post("/password")
    async def change_password(request: Call, data: JSONBody[PasswordChange]) -> Accepted:
        """It ends the account's other sessions. `end_connections` ends assistants and grants."""
        await registration.accounts.change_password(
            request.user, data.password, data.new_password, end_connections=data.end_connections
        )
        return Accepted(True)

    @post("/reset-code", guards=[operator_only])
    async def issue_reset_code(request: Call, data: JSONBody[ResetRequest]) -> ResetCode:
        """For the operator: a single-use code, which the page `/reset?code=` takes."""
        return await registration.accounts.issue_reset(request.user, data.identity)

    return [logout, change_password, issue_reset_code]
