"""Litestar spools an upload over 1 MiB to a temporary file, in the clear, with no setting for it.

Each route's body limit bounds what is held in memory instead.
"""

from litestar import _multipart
from litestar.datastructures import UploadFile


class _InMemory(UploadFile):
    def __init__(self, content_type: str, filename: str, headers: dict[str, str]) -> None:
        super().__init__(content_type, filename, headers=headers, max_spool_size=0)


def keep_uploads_off_the_disk() -> None:
    vars(_multipart)["UploadFile"] = _InMemory
