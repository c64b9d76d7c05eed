"""The hosts that mean this machine, and so may be reached by plain http."""

LOOPBACK_HOSTS = frozenset({"127.0.0.1", "::1", "localhost"})
