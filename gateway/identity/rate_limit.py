import math
from collections import OrderedDict

from oauth.ports import Clock

_MAX_KEYS = 20_000


class RateLimit:
    """A fixed window for each key, in this process. A flood of keys pushes the oldest out."""

    def __init__(self, limit: int, clock: Clock, seconds: int = 60) -> None:
        self._limit = limit
        self._clock = clock
        self._seconds = seconds
        self._windows: OrderedDict[str, tuple[float, int]] = OrderedDict()

    def hit(self, key: str = "") -> int:
        """Count one use. Return 0 if it is allowed, or else the seconds to wait."""
        if not self._limit:
            return 0
        now = self._clock()
        ends_at, used = self._windows.get(key, (now, 0))
        if not now < ends_at <= now + self._seconds:
            ends_at, used = now + self._seconds, 0
            self._windows.pop(key, None)
            if len(self._windows) >= _MAX_KEYS:
                self._windows.popitem(last=False)
        self._windows[key] = ends_at, used + 1
        return math.ceil(ends_at - now) if used >= self._limit else 0
