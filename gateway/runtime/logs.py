"""Logs: one JSON object a line, with no token, body or query string in it."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

import msgspec

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_OUR_PACKAGES = ("center", "gateway", "mcp_tools", "oauth", "seed")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # A library may put what it was handed into its message's arguments or further lines.
        is_ours = record.name.partition(".")[0] in _OUR_PACKAGES
        event = record.getMessage() if is_ours else f"{record.name}: {record.msg}".split("\n")[0]
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": event,
            "message": event,  # What log viewers, such as Railway's, show of a line.
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message may quote its input too, so only its type and place are kept.
            cause = getattr(error, "orig", None) or error
            frames = traceback.extract_tb(error.__traceback__)
            entry["error"] = getattr(cause, "sqlite_errorname", type(cause).__name__)
            entry["stack"] = [f"{Path(at.filename).name}:{at.lineno} {at.name}" for at in frames]
        return msgspec.json.encode({k: v for k, v in entry.items() if v is not None}).decode()


def configure() -> None:
    # No line shows these, so they need not be looked up.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    # Libraries stay at WARNING: below it, Authlib logs tokens and the HTTP client logs URLs.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
