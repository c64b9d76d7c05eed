"""What a model makes of a text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Encoded:
    """Unit vectors: one for the whole text, and one for each of its tokens."""

    whole: NDArray[np.float32]
    tokens: NDArray[np.float16]
    words: list[str | None]
    """The word that each token is part of. The model's own markers have none."""

    def closest_tokens(self, other: "Encoded") -> NDArray[np.float32]:
        """For each of its tokens, the cosine with the closest of the other's."""
        cosines = self.tokens.astype(np.float32) @ other.tokens.astype(np.float32).T
        closest: NDArray[np.float32] = cosines.max(axis=1)
        return closest
