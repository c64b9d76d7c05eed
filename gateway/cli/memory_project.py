"""Names the project of a git checkout from its files, since starting git would slow a hook."""

import re
from os import PathLike
from pathlib import Path

_REMOTE = re.compile(r'\[\s*remote\s+"(.*)"\s*\]', re.IGNORECASE)
_URL = re.compile(r'url\s*=\s*(?:"(.*)"|([^#;]*))', re.IGNORECASE)


def project_of(folder: str | PathLike[str]) -> str:
    """Return the remote's repository name, else the top folder's. Outside a checkout, ""."""
    try:
        start = Path(folder).resolve()
        top = next((each for each in (start, *start.parents) if (each / ".git").exists()), None)
        if top is None:
            return ""
        own = top / ".git"
        if own.is_file():  # A worktree or a submodule.
            own = top / _text(own).removeprefix("gitdir:").strip()
        shared = (own / _text(own / "commondir").strip()).resolve()
        if own.resolve() != shared:  # A worktree is the same project as its main checkout.
            top = shared.parent if shared.name.startswith(".") else shared.with_suffix("")
        return _repository_name(_remote_url(_text(shared / "config"))) or top.name
    except (OSError, ValueError):
        return ""


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _remote_url(config: str) -> str:
    """Return the URL of `origin`, else of the first remote."""
    urls, remote = dict[str, str](), None
    for line in map(str.strip, config.splitlines()):
        if line.startswith("["):
            remote = _REMOTE.match(line)
        elif remote and (url := _URL.match(line)):
            urls.setdefault(remote[1], (url[1] or url[2] or "").strip())
    return urls.get("origin") or next(iter(urls.values()), "")


def _repository_name(url: str) -> str:
    path = url.rstrip("/").removesuffix(".git").rstrip("/")
    return re.split(r"[/:\\]", path)[-1].strip(".")
