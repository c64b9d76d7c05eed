"""The part of a form that limits an assistant to some projects."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from center.access.caller import Caller
from center.access.fence import Fence
from center.center import Center
from center.errors import Forbidden, Invalid, NotFound, Unavailable
from center.projects.names import project_key
from center.search.operations import Facets
from gateway.web.pages import AnyRequest, form_value, form_values
from oauth.errors import BadChoice

_OFFERED = 8


@dataclass(frozen=True)
class ProjectChoice:
    """How that part is filled in."""

    is_limited: bool = False
    ticked: Sequence[str] = ()
    general: bool = True

    @classmethod
    def of(cls, fence: Fence | None) -> "ProjectChoice":
        return cls(True, fence.projects, fence.general) if fence else cls()

    @classmethod
    async def sent(cls, request: AnyRequest) -> "ProjectChoice":
        typed = (await form_value(request, "more_projects")).split(",")
        names = (*await form_values(request, "project"), *typed)
        return cls(
            await form_value(request, "reach") == "some",
            [name.strip() for name in names if name.strip()],
            bool(await form_value(request, "general")),
        )

    def fence(self) -> Fence | None:
        try:
            return Fence.of(self.ticked, self.general) if self.is_limited else None
        except Invalid as error:
            raise BadChoice("{reason}", reason=error) from error

    def listed(self, known: Sequence[str]) -> list[str]:
        """List the ticked projects, then the other known ones."""
        ticked = set(map(project_key, self.ticked))
        return [*self.ticked, *(name for name in known if project_key(name) not in ticked)]


async def commonest_projects(center: Center, caller: Caller) -> list[str]:
    """Name the projects worth offering. A vault that cannot be read now offers none."""
    with suppress(Forbidden, NotFound, Unavailable):
        return list((await center.dispatcher.run(caller, Facets(_OFFERED))).projects)
    return []
