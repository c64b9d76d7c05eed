"""Runs a command's coroutine. The one place where an error becomes an exit code."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import uvloop

from center.errors import CenterError
from gateway.cli.container import leave_root
from gateway.errors import CannotStart
from oauth.errors import OAuthFault

if TYPE_CHECKING:
    from gateway.config.settings import Settings
    from gateway.wiring.oauth_state import OAuthState

Parameters = ParamSpec("Parameters")


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Also a decorator, for a command that prompts or waits: in `runs`, Ctrl+C would not end it."""
    try:
        yield
    except BrokenPipeError:
        raise  # `| head` is no fault, and click ends quietly.
    except (CannotStart, OAuthFault, CenterError, OSError) as error:
        from gateway.cli.invocation import advise

        advise(str(error))
        raise SystemExit(1) from error


def runs(command: Callable[Parameters, Coroutine[Any, Any, None]]) -> Callable[Parameters, None]:
    @wraps(command)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> None:
        with reporting_errors():
            leave_root()
            with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
                runner.run(command(*args, **kwargs))

    return run


def oauth_settings(*needed: str) -> "Settings":
    """Only what concerns the OAuth store, so that a fault in another setting blocks no repair."""
    from gateway.cli.environment import variables
    from gateway.config.settings import Settings, required

    used = {"DATABASE_PATH", "DATABASE_URL", "REDIRECT_SCHEMES", *needed}
    used |= {"BETTER_AUTH_SECRET"} if "AUTH_SECRET" in needed else set()
    given = {name: value for name, value in variables().items() if name in used}
    return Settings.load(given, required(*needed))


@asynccontextmanager
async def existing_oauth_state(settings: "Settings") -> AsyncIterator["OAuthState"]:
    """At a mistyped place, a fresh store would answer that nothing is connected."""
    from gateway.wiring.oauth_state import open_oauth_state

    if not await _has_oauth_store(settings):
        path = f"DATABASE_PATH ({settings.database_path})"
        raise CannotStart(
            f"There is no OAuth database at {'DATABASE_URL' if settings.database_url else path}. "
            "Run this with the server's settings."
        )
    async with open_oauth_state(settings) as oauth:
        yield oauth


async def _has_oauth_store(settings: "Settings") -> bool:
    from sqlalchemy import func, select

    from gateway.storage.postgresql import postgresql
    from gateway.storage.schema import OAUTH

    if not settings.database_url:
        return settings.database_path.is_file()
    store = postgresql(settings.database_url, OAUTH.name)
    try:
        found = await store.execute(select(func.to_regclass(OAUTH.version_table).is_not(None)))
    except OSError as error:
        raise CannotStart(f"DATABASE_URL cannot be opened: {error}") from error
    finally:
        await store.close()
    return bool(found.scalar())
