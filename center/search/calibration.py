"""Measures what a model's similarities mean. One gives unrelated texts 0.05, and another 0.75."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from center.search.model import Encoded

# Each question is answered by its own statement, and has nothing to do with the others.
_PROBES = {
    "When does the ferry leave?": "The last boat to the island departs at six in the evening.",
    "how to fix a leaking tap": "Replace the rubber washer if the faucet keeps dripping.",
    "Which instrument does he play?": "He has had cello lessons since he was nine.",
    "database backups": "A cron job dumps PostgreSQL to object storage every night.",
    "What did the plumber charge?": "The bill for the new boiler came to 2,400 pounds.",
    "volcanic rock": "Basalt forms when lava cools quickly at the surface.",
    "Who won the election?": "The green candidate became mayor by a narrow margin.",
    "bread recipe": "Mix flour, water, salt and yeast, and let the dough rise overnight.",
    "Where are the passports kept?": "Our travel documents are in the top drawer of the desk.",
    "knee injury": "She tore a ligament while skiing and needs physiotherapy.",
    "Why were the tulips moved?": "The bulbs got too little sun behind the garden shed.",
    "medieval history": "The castle was besieged twice in the fourteenth century.",
}
_SHARE_OF_AN_ANSWER = 0.4


@dataclass(frozen=True)
class Calibration:
    centre: NDArray[np.float32]
    """The mean of unrelated notes' vectors: what the model puts into every one."""
    least_related: float
    """The cosine below which a note has nothing to do with a query."""
    unrelated_tokens: float
    """How close a query's token usually comes to some token of an unrelated note."""

    @classmethod
    def measure(
        cls, as_query: Callable[[str], "Encoded"], as_note: Callable[[str], "Encoded"]
    ) -> "Calibration":
        queries, notes = list(map(as_query, _PROBES)), list(map(as_note, _PROBES.values()))
        vectors = np.array([note.whole for note in notes])
        cosines = np.array([query.whole for query in queries]) @ vectors.T
        answering = np.eye(len(notes), dtype=bool)
        unrelated, related = cosines[~answering].mean(), cosines[answering].mean()
        closest = [
            query.closest_tokens(note)[1:-1].mean()
            for query, note in zip(queries, notes[1:], strict=False)
        ]
        least = unrelated + _SHARE_OF_AN_ANSWER * (related - unrelated)
        return cls(vectors.mean(axis=0), float(least), float(np.mean(closest)))
