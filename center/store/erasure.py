import msgspec


class Erasure(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A reply that says whether what was erased has left the store's files."""

    erasure_pending: bool = False
    """The change is made, but the old ciphertext may still be in the files, since another process
    is reading them or the disk is full. The server tries again every minute."""
