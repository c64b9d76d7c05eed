"""Damaged versions of good input. `FUZZ_TIMES=100 pytest tests/fuzz` is a longer, unseeded run."""

import os

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

_TIMES = int(os.environ.get("FUZZ_TIMES", "1"))
_PIECES = [
    *"\n\r\t\0\x7f\x85\u2028\ufeff ,:;@#-+*_`|[]{}()<>\"'\\/.%&?=$0²٣İßﷺé上한🎉\u0301\ud800",
    *("%00", "%ff", "%0a", "//", "..", "::", "-1", "1e999", "nan", "9" * 19, "9" * 5000),
    *("a" * 300, "[" * 300, "null", "0001-01-01", "9999-12-31", "T23:59:59-23:59"),
]
pieces = st.sampled_from(_PIECES)
texts = st.lists(pieces, max_size=4).map("".join)
_NUMBERS = [0, -1, 1, 0.5, 1e308, 2**31, 2**53, 2**63 - 1, 2**63, -(2**63) - 1, 10**30]
values = st.recursive(
    st.none() | st.booleans() | st.sampled_from(_NUMBERS) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


def fuzzed(examples):
    return settings(
        max_examples=examples * _TIMES,
        derandomize=_TIMES == 1,
        deadline=None,
        database=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def spliced(draw, *samples):
    """One of the texts, with a few places overwritten."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.sampled_from([0, 1, 4, 999])) :]
    return text


@st.composite
def damaged(draw, sample, optional=()):
    """The JSON value, with one member changed, left out or added."""
    if isinstance(sample, dict) and (names := [*sample, *optional]):
        name = draw(st.sampled_from(names))
        rest = {key: value for key, value in sample.items() if key != name}
        return rest | {name: draw(damaged(sample.get(name)))} if draw(st.integers(0, 9)) else rest
    if isinstance(sample, list) and sample and draw(st.booleans()):
        return [draw(damaged(sample[0])), *sample[1:]]
    return draw(spliced(sample) | values if isinstance(sample, str) else values)


def encoded(text):
    """A lone surrogate becomes bytes that are not UTF-8."""
    return text.encode(errors="surrogatepass")
