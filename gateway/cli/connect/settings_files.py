"""Another program's settings file: read as it was saved, changed in memory, replaced at once."""

import difflib
import json
import os
import shutil
import tomllib
from abc import ABC, abstractmethod
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from gateway.cli.connect import json_text
from gateway.errors import BadSettings
from gateway.storage.files import private_folder, sync

Table = MutableMapping[str, Any]
"""Part of a settings file, whose shape is its program's business."""

_BOM = "\ufeff"


class SettingsFile(ABC):
    def __init__(self, path: Path) -> None:
        self.path, self._saved = path, _bytes_of(path)
        try:
            text = self._saved.decode()
            self._bom = _BOM if text.startswith(_BOM) else ""
            self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
            self._text = text.removeprefix(_BOM).replace(self._newline, "\n")
            self.values = self._parsed()
        except UnicodeError:
            raise self.refusal("it is not UTF-8 text") from None
        except (ValueError, TOMLKitError) as error:
            raise self.refusal(str(error)) from None
        if not isinstance(self.values, MutableMapping):
            raise self.refusal("it does not hold an object")

    @abstractmethod
    def _parsed(self) -> Table: ...

    @abstractmethod
    def _rendered(self) -> str:
        """The text, changed to hold today's `values`."""

    def refusal(self, reason: str) -> BadSettings:
        return BadSettings(f"{self.path} cannot be used: {reason}. Nothing was changed.")

    def table(self, *keys: str) -> Table:
        """The table under these keys, or an empty one that is not part of the file."""
        found = self.values
        for key in keys:
            found = found.get(key, {})
            if not isinstance(found, MutableMapping):
                raise self.refusal(f'"{key}" does not hold names with values')
        return found

    def put(self, *keys: str, value: object) -> None:
        *outer, key = keys
        if outer and not self.table(*outer):
            self.put(*outer, value={key: value})
        elif self.table(*outer).get(key) != value:
            self.table(*outer)[key] = value

    def drop(self, *keys: str) -> None:
        """Take a value out, and every table that this leaves empty."""
        *outer, key = keys
        if key in (table := self.table(*outer)):
            del table[key]
            if outer and not table:
                self.drop(*outer)

    @property
    def is_changed(self) -> bool:
        return self.values != self._parsed()

    def difference(self) -> str:
        """Without the lines around a change, which may hold another server's token."""
        old, new, name = self._text.splitlines(), self._rendered().splitlines(), str(self.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, n=0, lineterm=""))

    def write(self) -> None:
        text, target = self._rendered(), self.path.resolve()
        if _bytes_of(target) != self._saved:
            raise BadSettings(f"Another program has just changed {self.path}. Run this again.")
        if "".join(text.split()) in ("", "{}") and not self.path.is_symlink():
            target.unlink()
            return
        private_folder(target.parent)
        with NamedTemporaryFile(dir=target.parent, prefix=target.name, delete=False) as file:
            draft = Path(file.name)
        try:
            draft.write_bytes((self._bom + text.replace("\n", self._newline)).encode())
            sync(draft)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def require_writable(self) -> None:
        target = self.path.resolve()
        folder = next(each for each in target.parents if each.exists())
        if not all(os.access(each, os.W_OK) for each in (target, folder) if each.exists()):
            raise self.refusal("it is read-only")


class JsonFile(SettingsFile):
    def __init__(self, path: Path, *, comments: bool = False) -> None:
        self._comments = comments
        super().__init__(path)

    def _parsed(self) -> Table:
        text = self._source()
        bare = json_text.without_comments(text) if self._comments else text
        values: Table = json.loads(bare)
        return values

    def _rendered(self) -> str:
        return json_text.rewritten(self._source(), self.values)

    def _source(self) -> str:
        has_value = json_text.without_comments(self._text).strip()
        return self._text if has_value else f"{self._text}\n{{}}\n".lstrip()


class TomlFile(SettingsFile):
    def _parsed(self) -> Table:
        return tomlkit.parse(self._text)

    def put(self, *keys: str, value: object) -> None:
        entries = (key for key, _ in tomlkit.parse(self._text).body if key)
        if isinstance(value, dict) and any(e.is_dotted() and e.key == keys[0] for e in entries):
            # Among dotted keys, a table with a header would swallow the lines after it.
            inline = tomlkit.inline_table()
            inline.update(value)
            value = inline
        super().put(*keys, value=value)

    def require_writable(self) -> None:
        super().require_writable()
        with suppress(tomllib.TOMLDecodeError):
            if self.values == tomllib.loads(self._rendered()):
                return
        raise self.refusal("its tables are laid out in a way that this command cannot keep")

    def _rendered(self) -> str:
        # tomlkit puts a blank line before a new table, and leaves it when the table goes.
        ending = self._text[len(self._text.rstrip("\n")) :] if self._text else "\n"
        return tomlkit.dumps(self.values).rstrip("\n") + ending


def _bytes_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
