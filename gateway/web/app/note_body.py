"""A note's text as its page shows it. templates/app/note_body.html draws the result."""

import posixpath
import re
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from center.links.operations import Linked
from center.transfer import property_list
from center.transfer.sources import front_matter
from center.vault.content import Content
from gateway.web.app import markdown
from gateway.web.app.context import Context
from gateway.web.app.links import linked_from_text

_MAX_SHOWN = 256 * 1024
_MAX_PROPERTIES = 200
# Never SVG, which can hold script.
_PICTURE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".webp": "image/webp",
}
_FILE_NAME = re.compile(r".*\.(?!md$|markdown$)[a-z][a-z0-9]{1,5}", re.IGNORECASE)
_PROPERTY = re.compile(r"(\w[\w .()/-]{0,79}):(?:\s+(.*))?")


@dataclass(frozen=True)
class NoteBody:
    properties: list[tuple[str, Markup | str]]
    html: Markup | None
    """None if it is too long to render."""
    text: str
    is_cut: bool


async def note_body(ctx: Context, asset: str, content: Content, text: str) -> NoteBody:
    """Prepare `text`, which is all or part of the body of any version of `asset`."""
    if len(text) > markdown.MAX_RENDERED:
        return NoteBody([], None, text[:_MAX_SHOWN], len(text) > _MAX_SHOWN)
    locate = partial(_destination, ctx, content.project, await linked_from_text(ctx, text, asset))
    properties, prose = _split(text.replace("\r\n", "\n"), content)
    shown = [
        (name, await markdown.rendered(value, locate, inline=True) or value)
        for name, value in properties
    ]
    return NoteBody(shown, await markdown.rendered(prose, locate), prose, is_cut=False)


def picture_type(file_name: str) -> str | None:
    """The media type of a file that a page may show as a picture."""
    return _PICTURE_TYPES.get(posixpath.splitext(file_name)[1].lower())


def _destination(
    ctx: Context, project: str, found: dict[str, Linked], name: str
) -> markdown.Destination:
    if target := found.get(name):
        is_picture = target.kind == "file" and picture_type(target.title)
        picture = ctx.link(target.id, "download") if is_picture else ""
        return markdown.Destination(ctx.link(target.id), picture)
    if not ctx.may("write") or _FILE_NAME.fullmatch(name) or name.startswith("/"):
        return markdown.Destination()
    is_path = name.startswith(".") or name.endswith(".md")
    title = posixpath.basename(name).removesuffix(".md") if is_path else name
    return markdown.Destination(editor=ctx.url("/app/new", title=title, project=project))


def _split(text: str, content: Content) -> tuple[list[tuple[str, str]], str]:
    """Take off the front matter, or the paragraph of properties that an import made of it."""
    block, prose = front_matter.split(text)
    if not block and content.source.lower().endswith((".md", ".markdown")):
        prose, block = property_list.split(text)
        if not block:  # It has nothing else, or an earlier release put them first.
            block, _, prose = text.partition("\n\n")
    properties: list[tuple[str, list[str]]] = []
    for line in filter(str.strip, block.split("\n")):
        if found := _PROPERTY.fullmatch(line):
            properties.append((found[1], [found[2] or ""]))
        elif properties and line.startswith((" ", "\t", "- ", "#")):
            properties[-1][1].append(line.strip().removeprefix("- "))
        else:
            return [], text
    if not 0 < len(properties) <= _MAX_PROPERTIES:
        return [], text
    joined = ((name, ", ".join(filter(None, map(_unquoted, parts)))) for name, parts in properties)
    return [(name, value) for name, value in joined if value], prose.strip("\n")


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())
