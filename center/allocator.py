"""Makes glibc give freed memory back to the system. Other C libraries do so by themselves."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From malloc.h.
_LARGE_BLOCK, _SPARE = 4 * 2**20, 32 * 2**20
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_one_heap() -> None:
    """Call it before any thread starts. Each would hoard up to 64 MiB that `trim` cannot reach."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _SPARE)  # Or a large search pays for its pages each time.


def trim() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
