"""Reads a project's name out of a path or a git URL, and says which names look alike."""

import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from urllib.parse import unquote

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]+)://(?:[^/]*@|[^/:]*:[^@]*@)?(?P<rest>[^?#]*)", re.IGNORECASE
)
_SCP = re.compile(r"(?:[^\s/]+@(?=[\w.-]+:)|(?=[\w.-]+:\S+(?:/\S+\.git|\.git)/?$))(?P<rest>\S+$)")
_HOSTED = re.compile(r"(?:[\w-]+\.)+(?:com|org|net|io|dev|ht)[/:][^\s/]+/\S+$")
_PATH = re.compile(r"(?:[A-Za-z]:|~[\w.-]*|\.{1,2})?[/\\]")
_FORGES = ("github.com", "bitbucket.org", "codeberg.org")
"""Their addresses are host/owner/repository, and then a page of it."""
_ALIKE = 0.8
_SUGGESTED = 3


def project_key(name: str) -> str:
    """Reduce a project's name to a key that ignores case and separators."""
    return re.sub(r"[\s_\-./\\:]+", "", name.casefold())


def steps_of(given: str) -> list[str]:
    """Split a path or git URL into folders, without credentials or port. A name gives none."""
    given = given.strip()
    if _PATH.match(given):
        text = given
    elif remote := _URL.match(given) or _SCP.match(given):
        text = unquote(remote["rest"])
        text = re.sub(r"^([^/:]*):(?:[0-9]+(?=/|$))?", r"\1/", text)
    elif _HOSTED.match(given):
        text = given.replace(":", "/", 1)
    else:
        return []
    steps: list[str] = []
    for step in map(str.strip, re.split(r"[/\\]", text)):
        if step == "-":  # GitLab's pages follow it.
            break
        if step == "..":
            del steps[-1:]
        elif step != "." and (name := step.removesuffix(".git")):
            steps.append(name)
        if step.endswith(".git"):
            break
    return steps[:3] if steps and steps[0].casefold() in _FORGES else steps


def name_in(given: str) -> str:
    """The last folder of a path, or the repository of a git URL. A name stays as it is."""
    steps = steps_of(given)
    return steps[-1] if steps else given


def without_credentials(given: str) -> str:
    """Drop a git URL's user, password and query. It still means the same project."""
    if url := _URL.match(given.strip()):
        return f"{url['scheme']}://{url['rest']}"
    scp = None if _PATH.match(given.strip()) else _SCP.match(given.strip())
    return f"git@{scp['rest']}" if scp else given


def key_of(given: str) -> str:
    """What two spellings of one name, or of one place, have in common."""
    if steps := steps_of(given):
        return place_key(steps)
    return project_key(given) or given


def place_key(steps: Iterable[str]) -> str:
    return "".join(f"/{step.casefold()}" for step in steps)


def close_to(name: str, others: Iterable[str]) -> list[str]:
    """Pick the other names that are a typo away from this one, or add words to it or drop some."""
    return [other for other in others if key_of(other) != key_of(name) and _is_close(name, other)]


def close_to_new(name: str, counts: Mapping[str, int]) -> list[str]:
    """Pick the projects that may have been meant, if this one has just its first memory."""
    is_new = any(key_of(other) == key_of(name) and count == 1 for other, count in counts.items())
    return close_to(name, counts)[:_SUGGESTED] if is_new else []


def _is_close(one: str, other: str) -> bool:
    fewer, more = sorted((set(re.findall(r"[^\W_]+", n.casefold())) for n in (one, other)), key=len)
    if fewer and fewer <= more:
        return True
    matcher = SequenceMatcher(None, key_of(one), key_of(other))
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE
