"""What the forms of members, grants and requests share: projects, searching and long lists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from center.access.caller import Caller
from center.errors import Invalid
from gateway.web.app.context import Context
from gateway.web.project_choice import ProjectChoice, commonest_projects
from oauth.errors import BadChoice

Row = TypeVar("Row")

MINUTES = (5, 15, 30, 60)
_PAGE = 50


@dataclass(frozen=True)
class Found(Generic[Row]):
    """One page of the rows that match a search."""

    rows: Sequence[Row]
    total: int
    page: int

    @property
    def has_more(self) -> bool:
        return self.page * _PAGE < self.total


def search(
    ctx: Context, rows: Iterable[Row], words_of: Callable[[Row], Iterable[object]]
) -> Found[Row]:
    """Keep the rows that have each word of the query's `q`, and give those of its `page`."""
    wanted = ctx.query("q").casefold().split()

    def matches(row: Row) -> bool:
        text = " ".join(str(each) for each in words_of(row) if each).casefold()
        return all(word in text for word in wanted)

    found, asked = list(filter(matches, rows)), ctx.query("page")[:9]
    last = max(1, -(-len(found) // _PAGE))
    page = min(max(int(asked), 1), last) if asked.isdecimal() else 1
    return Found(found[(page - 1) * _PAGE : page * _PAGE], len(found), page)


def fence_fields(choice: ProjectChoice) -> dict[str, object]:
    """Give the `projects` and `general` of a request to the Center."""
    try:
        fence = choice.fence()
    except BadChoice as error:
        raise Invalid("{reason}", reason=error) from error
    return {"projects": fence.projects, "general": fence.general} if fence else {"projects": None}


async def known_projects(ctx: Context) -> list[str]:
    return await commonest_projects(ctx.center, Caller.of(ctx.principal))


async def number(ctx: Context, name: str) -> int | str:
    """Read a field of digits. Anything else stays text, for the request's own check to refuse."""
    text = await ctx.field(name)
    return int(text) if text.isdecimal() and len(text) < 10 else text


async def selected(ctx: Context) -> list[str]:
    if not (ids := await ctx.fields("selected")):
        raise Invalid("Nothing was selected. Tick at least one row first.")
    return ids
