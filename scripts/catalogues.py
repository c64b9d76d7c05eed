"""Brings the translation catalogues up to date with the messages in the source.

New messages are added untranslated, and those that are gone are removed.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from gateway.web.language import CATALOGUES, ENGLISH, LANGUAGES

ROOT = Path(__file__).parents[1]
TEMPLATES = sorted((ROOT / "gateway/web/templates").rglob("*.html"))
# What these say goes to a terminal or an assistant, and never to a page.
_WITHOUT_PAGES = ("center/client", "center/endpoint", "gateway/cli", "gateway/mcp")
_SOURCES = [
    path
    for package in ("center", "gateway", "oauth")
    for path in sorted((ROOT / package).rglob("*.py"))
    if not path.relative_to(ROOT).as_posix().startswith(_WITHOUT_PAGES)
]


def messages_in_source() -> Catalog:
    catalogue = Catalog()
    for key, path in (*_keys_in_python(), *_keys_in_templates()):
        catalogue.add(key, locations=[(path.relative_to(ROOT).as_posix(), 0)])
    return catalogue


def _keys_in_templates() -> Iterator[tuple[str | tuple[str, ...], Path]]:
    keywords = {"_": None, "ngettext": (1, 2)}
    options = {"silent": "false"}
    for path in TEMPLATES:
        for found in extract_from_file("jinja2", path, keywords, options=options):
            yield found[1], path


def _keys_in_python() -> Iterator[tuple[str | tuple[str, ...], Path]]:
    """Babel's own extractor misses a key that is chosen by `a if b else c`."""
    nodes = [(node, path) for path in _SOURCES for node in ast.walk(ast.parse(path.read_bytes()))]
    classes = [node for node, _ in nodes if isinstance(node, ast.ClassDef)]
    keyed = {"KeyedError", "Phrase", "message_key", "_", "type(error)"}
    while more := {each.name for each in classes if keyed & set(map(_name, each.bases))} - keyed:
        keyed |= more
    for node, path in nodes:
        match node:
            case ast.Call(
                ast.Name("ngettext"), [ast.Constant(str(one)), ast.Constant(str(many)), *_]
            ):
                yield (one, many), path
            case ast.Call(function, [first, *_]) if _name(function) in keyed:
                yield from ((key, path) for key in _constants(first))


def _name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]


def _constants(node: ast.expr) -> list[str]:
    match node:
        case ast.Constant(str(key)):
            return [key]
        case ast.IfExp():
            return _constants(node.body) + _constants(node.orelse)
    return []


def catalogue_of(language: str) -> Catalog:
    with (CATALOGUES / f"{language}.po").open("rb") as file:
        return read_po(file)


def main() -> None:
    messages = messages_in_source()
    for language in LANGUAGES.keys() - {ENGLISH}:
        catalogue = catalogue_of(language)
        catalogue.update(messages, no_fuzzy_matching=True, update_creation_date=False)
        with (CATALOGUES / f"{language}.po").open("wb") as file:
            write_po(file, catalogue, width=0, ignore_obsolete=True, include_lineno=False)
        missing = sum(not all(_forms(each.string)) for each in catalogue if each.id)
        print(f"{language}: {missing} of {len(catalogue)} messages are not translated")


def _forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    return [text or ""] if isinstance(text, str | None) else list(text)


if __name__ == "__main__":
    main()
