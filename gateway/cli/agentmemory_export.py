"""Fetches all that a running AgentMemory holds, as the one export that it cannot give itself.

It refuses an export over 15 MiB. Only sessions can be paged, and every page repeats the rest, so
if one session a page is still too much, its lists are fetched one by one.
"""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from center.errors import Invalid, TooLarge
from center.loopback import LOOPBACK_HOSTS
from center.messages import Phrase
from center.transfer.sources import agentmemory, json_text
from center.transfer.sources.reading import Item, Reading, item_of, text_of
from center.transfer.sources.tree import MAX_BYTES
from gateway.cli.memory_http import ServerError
from gateway.runtime.outbound import tls_context

_SESSIONS_A_PAGE, _MEMORIES_A_PAGE = 256, 1024
_ALL = 10**9
_SECONDS = 120
_LISTS = {
    "lessons": "lessons",
    "semantic": "semanticmemories",
    "procedural": "proceduralmemories",
    "insights": "insights",
}
"""Each list's route, which is also its name in the reply, and its name in an export."""


class _TooMuchError(ServerError):
    """AgentMemory could not give this reply, but may give a smaller one."""


def read_agentmemory(url: str, variables: Mapping[str, str], name: str | None) -> Reading:
    """Read the server at `url` into the records that its export would give."""
    secret = variables.get("AGENTMEMORY_SECRET", "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise ServerError("AGENTMEMORY_SECRET must be printable ASCII on one line.")
    base = _base(url)
    is_known = base == variables.get("AGENTMEMORY_URL", "").rstrip("/")
    is_safe = base.startswith("https:") or urlsplit(base).hostname in LOOPBACK_HOSTS
    if secret and not (is_safe or is_known):
        raise ServerError(
            "The secret would cross a network in the clear. Use https://, or, if that network is "
            "private, set AGENTMEMORY_URL to the same address."
        )
    authorities = variables.get("OUTBOUND_CA_FILE")
    reading = Reading(name or "agentmemory", "agentmemory")
    with httpx.Client(
        headers={"authorization": f"Bearer {secret}"} if secret else {},
        verify=tls_context(Path(authorities) if authorities else None),
        timeout=_SECONDS,
        follow_redirects=False,
        trust_env=False,
    ) as http:
        try:
            agentmemory.read(_Server(http, base, reading).export(), reading)
        except (ServerError, Invalid, TooLarge) as error:
            raise ServerError(f"{base}: {error} Nothing was imported.") from None
    return reading


def _base(url: str) -> str:
    """Check an address. It is not repeated in the error, since it may hold a password."""
    try:
        parts = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parts = httpx.URL()
    if parts.scheme not in ("http", "https") or not parts.host or parts.userinfo or parts.query:
        raise ServerError(
            "--from-agentmemory takes an address such as http://localhost:3111, with no password "
            "or query. The secret goes in AGENTMEMORY_SECRET."
        )
    base = str(parts.copy_with(fragment=None)).rstrip("/")
    return base.removesuffix("/agentmemory/export")


class _Server:
    def __init__(self, http: httpx.Client, base: str, reading: Reading) -> None:
        self._http, self._base, self._reading = http, base, reading

    def export(self) -> Item:
        try:
            return self._by_pages()
        except _TooMuchError:
            return self._by_lists()

    def _by_pages(self) -> Item:
        sessions: dict[str, Item] = {}
        observations: Item = {}
        offset, size = 0, _SESSIONS_A_PAGE
        while True:
            page, size = self._page("export", "maxSessions", size, offset=offset)
            before = len(sessions)
            sessions |= self._by_id(page.get("sessions"), "session")
            observations |= found if isinstance(found := page.get("observations"), dict) else {}
            paging = item_of(page.pop("pagination", None))
            if not paging.get("hasmore"):
                self._check_count("sessions", len(sessions), paging.get("total"))
                return page | {"sessions": list(sessions.values()), "observations": observations}
            if len(sessions) == before:
                raise ServerError("It promises more sessions, but gives no new ones.")
            offset += len(page["sessions"])
            size = min(size * 2, _SESSIONS_A_PAGE)

    def _by_lists(self) -> Item:
        sessions = self._by_id(self._get("sessions", agentId="*").get("sessions"), "session")
        export: Item = {
            "memories": self._memories(),
            "sessions": list(sessions.values()),
            "summaries": [each["summary"] for each in sessions.values() if each.get("summary")],
            "observations": {id: self._list("observations", sessionId=id) for id in sessions},
        }
        return export | {name: self._list(route, limit=_ALL) for route, name in _LISTS.items()}

    def _memories(self) -> list[Item]:
        memories: dict[str, Item] = {}
        offset, size = 0, _MEMORIES_A_PAGE
        while True:
            page, size = self._page("memories", "limit", size, offset=offset, agentId="*")
            before = len(memories)
            memories |= self._by_id(page.get("memories"), "memory")
            offset += len(page["memories"])
            if len(memories) == before:
                self._check_count("memories", len(memories), page.get("total"))
                return list(memories.values())

    def _list(self, route: str, **query: str | int) -> object:
        try:
            return self._get(route, agentId="*", **query).get(route)
        except _TooMuchError as error:
            self._reading.skip(f"{route} {query.get('sessionId', '')}".strip(), str(error))
            return []

    def _by_id(self, values: object, label: str) -> dict[str, Item]:
        return {str(item.get("id")): item for _, item in self._reading.items(values, label)}

    def _check_count(self, what: str, count: int, total: object) -> None:
        if isinstance(total, int) and count < total:
            why = Phrase("They changed while they were read. Import again to get the rest.")
            self._reading.warn(what, why)

    def _page(self, route: str, limit: str, size: int, **query: str | int) -> tuple[Item, int]:
        """Fetch a page, smaller and smaller until it fits. Also return the size that did."""
        while size > 1:
            try:
                return self._get(route, **query, **{limit: size}), size
            except _TooMuchError:
                size = max(size // 4, 1)
        return self._get(route, **query, **{limit: 1}), 1

    def _get(self, route: str, **query: str | int) -> Item:
        """Fetch one reply. No error quotes the server, which might repeat the secret."""
        body = bytearray()
        try:
            url = f"{self._base}/agentmemory/{route}"
            with self._http.stream("GET", url, params=query) as response:
                _check_status(response.status_code, route)
                for piece in response.iter_bytes():
                    body += piece
                    if len(body) > MAX_BYTES:
                        raise TooLarge("It is larger than 1 GiB. Import it in parts.")
        except httpx.ConnectError as error:
            raise ServerError(f"Cannot connect: {error}. Is AgentMemory running?") from None
        except httpx.HTTPError as error:
            raise ServerError(f"Its reply did not arrive ({type(error).__name__}).") from None
        reply = item_of(json_text.parse(text_of(bytes(body))))
        if reply.get("oversized"):
            raise _TooMuchError(f"AgentMemory's {route} is too large for it to send.")
        if agentmemory.is_failure(reply):
            raise ServerError(f"AgentMemory refused to give its {route}. Its log says why.")
        return reply


def _check_status(status: int, route: str) -> None:
    if status in (401, 403):
        raise ServerError(f"It refused (HTTP {status}). Set AGENTMEMORY_SECRET to its secret.")
    if 300 <= status < 400:
        raise ServerError("It redirects, and the secret is not sent on. Give the final address.")
    # Where AgentMemory does not check a reply's size itself, its engine fails on it.
    if status in (413, 500):
        raise _TooMuchError(f"AgentMemory could not send its {route} (HTTP {status}).")
    if status != 200:
        raise ServerError(
            f"/agentmemory/{route} answered HTTP {status}. Is this the address of AgentMemory's "
            "own REST API, and not of its viewer or a gateway?"
        )
