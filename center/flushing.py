"""Makes what was written to a file survive a power cut."""

import errno
import os
import sys


def flush(descriptor: int) -> None:
    """On macOS, fsync leaves it in the drive's cache. Some network volumes offer nothing more."""
    if sys.platform != "win32":  # The client library runs there too.
        import fcntl

        if (full_flush := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
            try:
                fcntl.fcntl(descriptor, full_flush)
                return
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.EINVAL, errno.ENOTTY):
                    raise
    os.fsync(descriptor)
