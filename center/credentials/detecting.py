"""Finds credentials in text, by Kingfisher's rules. It only matches: nothing found is tried out."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

# Some rules are slow on repetitive text, so a long one is read in windows, in linear time.
_STEP = 48 * 1024
_LONGEST_SECRET = 16 * 1024
_KEY_OR_LOGIN = re.compile(r"[A-Za-z0-9_+/=-]{16}|:[^\s:@]*@")
_FIELD_NAME_OR_ID = re.compile(r"[a-z_]+|[0-9a-f]{16,20}")
# The rules are written for code, and miss a key that a sentence's punctuation follows.
_PUNCTUATION = re.compile(r"[^\x00-\x7f]|[,()<>\[\]{}*|]|[.!?:](?![\w%@/:$-])", re.ASCII)
# Some rules take any of these for a key, if a vendor's name stands near.
_HASH_OR_UUID = re.compile(r"(?i)[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}")
# The rules know only some URL schemes, and AWS keys only as a configuration file names them.
_IN_PROSE = (
    re.compile(r"://[^\s:/@]{0,256}:(?P<url_password>[^\s/?#]{1,256})@[\w\[]"),
    re.compile(
        r"(?P<aws_access_token>A[KS]IA[A-Z2-7]{16})\b"
        r"(?:.{0,100}?(?<![\w/+])(?P<aws_secret_access_key>[A-Za-z0-9/+]{40})(?![\w/+]))?",
        re.ASCII | re.DOTALL,
    ),
)
_STAND_IN = re.compile(r"(?i)\$?\{.*\}|<.*>|\[.*\]|(?-i:\$[A-Z_]+)|[*x.…]+|pass(word)?|.*example")
# The rules also report what goes with a key, such as an account's name.
_SECRET_PART = ("secret", "secret-access-key", "security-token", "passphrase")
_LOADING = threading.Lock()


def has_rules() -> bool:
    """Say whether the `secrets` extra is installed."""
    return find_spec("kingfisher_sdk") is not None


def may_hold_credential(text: str) -> bool:
    """Rule out plain prose quickly, without loading the rules."""
    return not _FIELD_NAME_OR_ID.fullmatch(text) and bool(_KEY_OR_LOGIN.search(text))


def credentials_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each secret with the name of its kind, perhaps more than once. This blocks."""
    for pattern in _IN_PROSE:
        for match in pattern.finditer(text):
            for name, secret in match.groupdict().items():
                if secret and not _STAND_IN.fullmatch(secret):
                    yield secret, name.replace("_", "-")
    with _LOADING:
        scanner = _scanner()
    for start in range(0, len(text), _STEP):
        window = text[start : start + _STEP + _LONGEST_SECRET]
        is_last = start + len(window) == len(text)
        for reading in dict.fromkeys((window, _PUNCTUATION.sub(" ", window))):
            for found in scanner.scan(reading):
                # One that starts in the overlap may be cut short. The next window has it whole.
                place = window.find(found.secret)
                if place >= 0 and (is_last or place < _STEP) and (kind := _kind(found)):
                    yield found.secret, kind


def _kind(found: "Finding") -> str | None:
    rule = re.split(r"[./]", found.rule_id, maxsplit=1)[-1].rpartition("/")[-1]
    if rule == "generic-credential-uri":
        return None if _STAND_IN.fullmatch(found.secret) else "url-password"
    if not (found.visible or rule.endswith(_SECRET_PART)):
        return None
    return None if _HASH_OR_UUID.fullmatch(found.secret) else rule


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
