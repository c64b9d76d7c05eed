"""The language of the page that is being made, and its words.

A message is an English template with named parameters, as in `center.messages`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from markupsafe import Markup, escape

from center.messages import KeyedError, Phrase

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "zh-Hans": "简体中文"}
"""Each in its own words, by its BCP 47 tag."""
CATALOGUES = Path(__file__).parent / "catalogues"

_language = ContextVar("language", default=ENGLISH)


def current_language() -> str:
    return _language.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    before = _language.set(language)
    try:
        yield
    finally:
        _language.reset(before)


def _(key: str, /, **parameters: object) -> str:
    return _filled(_catalogue(current_language()).gettext(key), parameters)


def ngettext(one: str, many: str, count: int, /, **parameters: object) -> str:
    """Choose the form that fits `count`, which is also the parameter `{count}`."""
    template = _catalogue(current_language()).ngettext(one, many, count)
    return _filled(template, {"count": f"{count:,}", **parameters})


def translated(message: object) -> str:
    """Translate an error or a phrase. Anything else is somebody's own text, and stays as it is."""
    if isinstance(message, Phrase | KeyedError):
        return _(message.key, **message.parameters)
    return str(message)


def _filled(template: str, parameters: dict[str, object]) -> str:
    """A message is text. It becomes HTML, escaped, only to take a parameter that is HTML."""
    if not parameters:
        return template
    values = {
        name: translated(value) if isinstance(value, Phrase | KeyedError) else value
        for name, value in parameters.items()
    }
    has_html = any(isinstance(value, Markup) for value in values.values())
    return (escape(template) if has_html else template).format_map(values)


@cache
def _catalogue(language: str) -> NullTranslations:
    """Compiled on first use, so that no build step can be forgotten."""
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    with (CATALOGUES / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source), use_fuzzy=False)
    compiled.seek(0)
    return GNUTranslations(compiled)
