"""A message as plain data, so that it can leave a process and still be translated."""

import msgspec

from center.messages import KeyedError, Phrase


class KeyedText(msgspec.Struct, frozen=True):
    key: str
    parameters: "dict[str, int | str | KeyedText]" = {}

    @classmethod
    def of(cls, message: Phrase | KeyedError) -> "KeyedText":
        return cls(message.key, {name: _plain(v) for name, v in message.parameters.items()})

    def phrase(self) -> Phrase:
        parameters = {
            name: value.phrase() if isinstance(value, KeyedText) else value
            for name, value in self.parameters.items()
        }
        return Phrase(self.key, **parameters)


def _plain(value: object) -> int | str | KeyedText:
    if isinstance(value, Phrase | KeyedError):
        return KeyedText.of(value)
    return value if isinstance(value, int) else str(value)
