"""An entry in the navigation, with the routes behind it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from gateway.web.app.context import Context, Reply
from gateway.web.app.navigation import NavigationEntry

View = Callable[[Context], Awaitable[Reply]]
_MAX_FORM_BYTES = 64 * 1024


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    view: View
    max_bytes: int = _MAX_FORM_BYTES


@dataclass(frozen=True, eq=False, kw_only=True)
class Routes:
    routes: list[Route] = field(default_factory=list)

    def get(self, path: str) -> Callable[[View], View]:
        return self._adding("GET", path, _MAX_FORM_BYTES)

    def post(self, path: str, max_bytes: int = _MAX_FORM_BYTES) -> Callable[[View], View]:
        return self._adding("POST", path, max_bytes)

    def _adding(
        self, method: Literal["GET", "POST"], path: str, max_bytes: int
    ) -> Callable[[View], View]:
        def add(view: View) -> View:
            self.routes.append(Route(method, path, view, max_bytes))
            return view

        return add


@dataclass(frozen=True, eq=False)
class Section(NavigationEntry, Routes):
    is_offered: Callable[[Context], bool]
    """Where it is not, the entry is hidden and every route refuses."""
    works_while_locked: bool = False
    ignores_lent_grant: bool = False
    """A grant lends rights to content, and no others."""


def reads(ctx: Context) -> bool:
    return ctx.may("read")
