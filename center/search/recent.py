"""Holds the answers that one search needs several times."""

from collections.abc import Callable
from typing import TypeVar

_MOST, _ANSWER_BYTES = 256, 400
Key = TypeVar("Key")
Answer = TypeVar("Answer")


class Recent(dict[Key, Answer]):
    """Clear it at any change. A `functools` cache of a method would keep a dropped index alive."""

    @property
    def bytes_held(self) -> int:
        return _ANSWER_BYTES * len(self)

    def answer(self, key: Key, find: Callable[[Key], Answer]) -> Answer:
        if (found := self.get(key)) is None:
            if len(self) >= _MOST:
                self.clear()
            found = self[key] = find(key)
        return found
