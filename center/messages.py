"""Messages that can be translated: a constant English template, and its named parameters.

The template is the message's key, and what Babel extracts. A parameter may itself be a `Phrase`
or a `KeyedError`. This module imports nothing of ours, so that every package can use it.
"""


class Phrase:
    """A message, or a part of one, that is not an error itself."""

    def __init__(self, key: str, /, **parameters: object) -> None:
        self.key = key
        self.parameters = parameters

    def __str__(self) -> str:
        # Without parameters it is no template, and any brace in it is only text.
        return self.key.format_map(self.parameters) if self.parameters else self.key


class KeyedError(Exception):
    """An error that a person may see, such as `NotFound("No vault {name}.", name=name)`."""

    def __init__(self, *args: object, **parameters: object) -> None:
        self.key = str(args[0]) if args else ""
        self.parameters = parameters
        super().__init__(*([str(Phrase(self.key, **parameters))] if parameters else args))


def message_key(key: str) -> str:
    """Mark a constant for extraction, where it is not written inside the error that uses it."""
    return key
