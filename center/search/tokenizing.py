"""Cuts text into a model's tokens."""

from pathlib import Path
from typing import Protocol

MAX_TOKENS = 256
Span = tuple[int, int]


class Tokenizer(Protocol):
    size: int

    def encode(self, text: str) -> tuple[list[int], list[Span]]:
        """Each token's id, and its place in the text. The model's own markers have an empty one."""


def load_tokenizer(description: Path, sentencepiece: Path | None) -> Tokenizer:
    if sentencepiece and (compact := _XlmRoberta(sentencepiece)).size == _XlmRoberta.PIECES:
        return compact
    return _Described(description)


class _Described:
    def __init__(self, description: Path) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(str(description))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self.size: int = self._tokenizer.get_vocab_size()

    def encode(self, text: str) -> tuple[list[int], list[Span]]:
        encoding = self._tokenizer.encode(text)
        return encoding.ids, encoding.offsets


class _XlmRoberta:
    """The vocabulary of most multilingual models. SentencePiece holds it in a fifth of the memory
    that `tokenizers` takes. The model numbers its markers first, and each piece one higher.
    """

    PIECES = 250_000
    _START, _END, _UNKNOWN = 0, 2, 3

    def __init__(self, file: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._processor = SentencePieceProcessor(model_file=str(file))
        self.size: int = self._processor.vocab_size()

    def encode(self, text: str) -> tuple[list[int], list[Span]]:
        encoded = self._processor.encode(text, return_type="offset_mapping")
        ids = [piece + 1 if piece else self._UNKNOWN for piece in encoded["ids"][: MAX_TOKENS - 2]]
        return [self._START, *ids, self._END], [(0, 0), *encoded["offsets"][: len(ids)], (0, 0)]
