"""The local endpoint: the vault operations on an owner-only socket of one machine."""
