"""Makes Litestar keep uploads in memory, and read a multipart form's text only as UTF-8.

It has a setting for neither, so two names in its private parser module are replaced.
"""

import codecs
from collections.abc import Iterator
from typing import Any

from litestar import _multipart
from litestar.datastructures import UploadFile
from multipart import MultipartSegment, PushMultipartParser  # type: ignore[import-untyped]

from center.errors import Invalid


class _InMemory(UploadFile):
    """An upload that is never spooled to disk, unencrypted. Body limits bound the memory."""

    def __init__(self, content_type: str, filename: str, headers: dict[str, str]) -> None:
        super().__init__(content_type, filename, headers=headers, max_spool_size=0)


class _Utf8Only(PushMultipartParser):  # type: ignore[misc]
    """A parser that ignores the charset that a field names: punycode takes quadratic time."""

    _text: codecs.IncrementalDecoder | None = None

    def parse(self, chunk: Any) -> Iterator[Any]:
        for part in super().parse(chunk):
            if isinstance(part, MultipartSegment):
                part.charset = None
                self._text = None if part.filename else codecs.getincrementaldecoder("utf-8")()
            elif self._text:
                try:
                    self._text.decode(part or b"", final=not part)
                except UnicodeDecodeError:
                    raise Invalid("A form's text must be UTF-8.") from None
            yield part


def make_multipart_safe() -> None:
    vars(_multipart).update(UploadFile=_InMemory, PushMultipartParser=_Utf8Only)
