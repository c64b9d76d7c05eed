"""Marks the words of a text that a search matched."""

from collections.abc import Mapping

from markupsafe import Markup

from center.search.snippets import matching_spans


def marked(terms: Mapping[str, float], text: str) -> Markup:
    """Escape the text, and put each match in a <mark>."""
    parts, done = list[str](), 0
    for start, end in matching_spans(text, terms):
        parts += text[done:start], Markup("<mark>{}</mark>").format(text[start:end])
        done = end
    return Markup().join([*parts, text[done:]])
