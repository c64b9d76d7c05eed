"""What the hooks know of a chat between two runs: ids and a time, never any text."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

_KEPT_SECONDS = 30 * 24 * 3600


class ChatNotes:
    def __init__(self, folder: Path, chat: str) -> None:
        self._file = folder / hashlib.sha256(chat.encode()).hexdigest()
        self.has_context, self.turn_started = False, 0.0
        self.given: list[str] = []
        with suppress(FileNotFoundError, ValueError):
            self.has_context, self.turn_started, self.given = json.loads(self._file.read_bytes())

    def save(self) -> None:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps([self.has_context, self.turn_started, self.given]))
        draft.replace(self._file)

    def drop_old_chats(self, now: float) -> None:
        for file in self._file.parent.glob("*"):
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < now - _KEPT_SECONDS:
                    file.unlink()
