"""A sentence-embedding model, run locally on ONNX Runtime."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from center.search.calibration import Calibration
from center.search.encoded import Encoded as Encoded
from center.search.english import STOP_WORDS
from center.search.languages import ENGLISH, language_of
from center.search.profile import Profile
from center.search.text import fold, word_at, words
from center.search.tokenizing import load_tokenizer

# Without this, the import itself makes a device id and queues events for Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()  # For a program that imported it before we did.

_LARGEST_ENGLISH_VOCABULARY = 60_000


class Model:
    def __init__(
        self,
        network: Path,
        tokenizer: Path,
        profile: Profile | None = None,
        *,
        weights: Sequence[Path] = (),
        sentencepiece: Path | None = None,
    ) -> None:
        """`weights` are the network's external data, and `sentencepiece` the tokenizer's source."""
        self.profile = profile or Profile()
        self.tag = _tag([network, tokenizer, *weights], self.profile)
        """Vectors are stored under this, so that a changed model never meets the old one's."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are for requests.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenizer = load_tokenizer(tokenizer, sentencepiece)
        self._is_english = self._tokenizer.size < _LARGEST_ENGLISH_VOCABULARY
        self.calibration = Calibration.measure(self.encode_query, self.encode)
        self.dimensions = len(self.calibration.centre)

    def encode(self, text: str) -> Encoded:
        """A note, or a part of one."""
        return self._encode(self.profile.passage_prefix, text)

    def encode_query(self, text: str) -> Encoded:
        return self._encode(self.profile.query_prefix, text)

    def _encode(self, prefix: str, text: str) -> Encoded:
        """One text at a time: a quantised model's output depends on the rest of its batch."""
        tokens, spans = self._tokenizer.encode(prefix + text)
        ids = np.array([tokens], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        pooled = {"cls": states[0], "max": states.max(axis=0), "mean": states.mean(axis=0)}
        return Encoded(
            _unit(pooled[self.profile.pooling]),
            _unit(states).astype(np.float16),
            word_at(text, [(start - len(prefix), end - len(prefix)) for start, end in spans]),
        )

    def can_read(self, note: str) -> bool:
        """To an English model, all notes in another language look alike."""
        return not self._is_english or language_of(note) == ENGLISH

    def understands(self, query: str) -> bool:
        """An English model has whole tokens for English words, and only pieces for others."""
        if not self._is_english:
            return True
        given = [word for word in words(query) if not word.isdigit()]
        whole = sum(word.isascii() and self._is_one_token(fold(word)) for word in given)
        # Short function words are also words of other languages: a, in, do, me.
        has_english_grammar = any(len(word) > 2 and fold(word) in STOP_WORDS for word in given)
        return whole >= len(given) * (0.5 if has_english_grammar else 0.8)

    def _is_one_token(self, word: str) -> bool:
        return sum(start < end for start, end in self._tokenizer.encode(word)[1]) == 1


def _tag(files: Sequence[Path], profile: Profile) -> str:
    """The default profile adds nothing, so the first release's vectors keep their tag."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    if profile != Profile():
        digest.update(repr(astuple(profile)).encode())
    return digest.hexdigest()[:16]


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit
