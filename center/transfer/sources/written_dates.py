"""Reads a date that is written out in one of the languages of Notion's interface, by CLDR."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from unicodedata import normalize

from babel import Locale
from babel.dates import get_day_names, get_month_names, get_period_names, tokenize_pattern

from center.transfer.sources.reading import time_of

_LANGUAGES = "en ko ja zh zh_Hant de fr es pt it nl da nb sv fi th vi id ar he"
_ZONE = re.compile(r"\(?(?:gmt|utc)(?: ?([+-]\d\d?(?::\d\d)?))?\)?$")
ZONE_NAME = re.compile(r"\s\(?(?!UHR|GMT|UTC)([A-Z]{3,5})\)?\s*$")
# CLDR maps no abbreviation to an offset. CST is America's: in China, Notion writes GMT+8.
_OFFSETS = {
    name: offset
    for offset, names in {
        "-10": "HST", "-9": "AKST", "-8": "PST AKDT", "-7": "MST PDT", "-6": "CST MDT",
        "-5": "EST CDT", "-4": "EDT", "+0": "WET WEZ", "+1": "BST CET MEZ WEST WESZ",
        "+2": "CEST MESZ EET OEZ", "+3": "EEST OESZ MSK", "+7": "WIB", "+8": "HKT SGT AWST",
        "+9": "JST KST", "+10": "AEST", "+11": "AEDT", "+12": "NZST", "+13": "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
_CLOCK = re.compile(r"(?<![\d.])(\d\d?)[:.h](\d\d)(?:[:.](\d\d))?(?![\d.])")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b")
_AFTER_NOON = ("pm", "noon", "afternoon", "evening", "night")
_BUDDHIST_ERA = 543


@dataclass(frozen=True)
class _Words:
    months: dict[str, int]
    periods: dict[str, str]
    """For each word such as `오후`, CLDR's name of that part of the day."""
    pattern: re.Pattern[str]
    """Finds those, and the words around a date that add nothing to it."""


def written_time(text: str) -> int | None:
    """Read Unix seconds, or return None. Day and month are never guessed apart."""
    if len(text) > 100 or not re.search(r"\d{4}", text):
        return None
    if (named := ZONE_NAME.search(text)) and _CLOCK.search(text):
        text = f"{text[: named.start()]} GMT{_OFFSETS.get(named[1], '')}"
    text = _ORDINAL.sub("", _folded(text))
    zone = _ZONE.search(text)
    text = _ZONE.sub("", text)
    for language in _LANGUAGES.split():
        if moment := _moment(text, language):
            return time_of(f"{moment.isoformat()} (GMT{zone[1] or '' if zone else ''})")
    return None


def _moment(text: str, language: str) -> datetime | None:
    words, clock = _words(language), _CLOCK.search(text)
    text = _CLOCK.sub(" ", text, 1)
    found, rest = words.pattern.findall(text), words.pattern.sub(" ", text)
    if re.search(r"[^\d\s.,/@\u060c()-]", rest):
        return None
    digits = re.findall(r"\d+", rest)
    months = [words.months[word] for word in found if word in words.months]
    if len(months) == 1 and len(digits) == 2:
        shorter, longer = sorted(digits, key=len)
        digits = [longer, str(months[0]), shorter]
    elif months or len(digits) != 3:
        return None
    if len(digits[0]) != 4:
        return None
    year, month, day = map(int, digits)
    year -= _BUDDHIST_ERA if language == "th" and year > 2400 else 0
    hour, minute, second = (int(part or 0) for part in clock.groups()) if clock else (0, 0, 0)
    period = next((words.periods[word] for word in found if word in words.periods), "")
    if clock and period and hour <= 12:
        is_small_hours = period.startswith("night") and hour % 12 < 6
        hour = hour % 12 + (12 if period.startswith(_AFTER_NOON) and not is_small_hours else 0)
    with suppress(ValueError, OverflowError):
        return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001
    return None


@cache
def _words(language: str) -> _Words:
    locale = Locale.parse(language)
    months, periods, fillers = {}, {"am": "am", "pm": "pm"}, {"at", "à", "às", "um", "uhr", "klo"}
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            for number, name in get_month_names(width, context, locale).items():
                if name[0].isdigit():  # `5月` is a number and a filler.
                    fillers.add(name.lstrip("0123456789"))
                else:
                    months[_folded(name)] = number
            names = get_period_names(width, context, locale)
            periods |= {_folded(name): period for period, name in names.items()}
        fillers.update(map(_folded, get_day_names("wide", context, locale).values()))
    fillers.update(map(_folded, locale.eras["abbreviated"].values()))
    forms = (*locale.date_formats.values(), *locale.time_formats.values())
    for form in (*(each.pattern for each in forms), *map(str, locale.datetime_formats.values())):
        literals = (str(value) for kind, value in tokenize_pattern(form) if kind == "chars")
        fillers.update(re.findall(r"[^\s\d.,:/(){}-]+", _folded(" ".join(literals))))
    known = sorted(filter(None, {*months, *periods, *fillers}), key=len, reverse=True)
    # Vietnamese has `tháng 1` and `tháng 12`.
    choices = (re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else "") for word in known)
    return _Words(months, periods, re.compile("|".join(choices)))


def _folded(text: str) -> str:
    text = re.sub(r"(?i)\b([ap])\.\s?m\b\.?", r"\1m", text)
    text = re.sub("[\u200e\u200f]", "", normalize("NFKC", text).casefold())
    return " ".join(text.replace("\u2212", "-").split()).rstrip(".")
