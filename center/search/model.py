"""A sentence-embedding model, run locally on ONNX Runtime."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from center.search.english import STOP_WORDS
from center.search.text import fold, words

# Without this, the import itself makes a device id and queues events for Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()  # For a program that imported it before we did.

_MAX_TOKENS = 256
_LARGEST_ENGLISH_VOCABULARY = 60_000


@dataclass(frozen=True)
class Encoded:
    """Unit vectors: one for the whole text, and one for each of its tokens."""

    whole: NDArray[np.float32]
    tokens: NDArray[np.float16]
    words: list[str | None]
    """The word that each token is part of. The model's own markers have none."""


class Model:
    def __init__(self, network: Path, tokenizer: Path) -> None:
        with network.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(tokenizer.read_bytes())
        self.tag = digest.hexdigest()[:16]
        """Vectors are stored under this, so that a changed model never meets the old one's."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are for requests.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._is_english = self._tokenizer.get_vocab_size() < _LARGEST_ENGLISH_VOCABULARY
        self.dimensions = len(self.encode("A trial.").whole)

    def encode(self, text: str) -> Encoded:
        """One text at a time: a quantised model's output depends on the rest of its batch."""
        encoding = self._tokenizer.encode(text)
        ids = np.array([encoding.ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        spans = [None if at is None else encoding.word_to_chars(at) for at in encoding.word_ids]
        return Encoded(
            _unit(states.mean(axis=0)),
            _unit(states).astype(np.float16),
            [text[span[0] : span[1]] if span else None for span in spans],
        )

    def understands(self, query: str) -> bool:
        """An English model has whole tokens for English words, and only pieces for others."""
        if not self._is_english:
            return True
        given = [word for word in words(query) if not word.isdigit()]
        whole = sum(w.isascii() and self._tokenizer.token_to_id(fold(w)) is not None for w in given)
        # Short function words are also words of other languages: a, in, do, me.
        has_english_grammar = any(len(word) > 2 and fold(word) in STOP_WORDS for word in given)
        return whole >= len(given) * (0.5 if has_english_grammar else 0.8)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit
