"""Measures what a model's similarities mean. One gives unrelated texts 0.05, and another 0.75."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from center.search.encoded import Encoded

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
# A state, and news that such a state has changed. Only the direction between the two is used.
_CHANGES = {
    "The shop opens at nine.": "The shop has changed its hours, and now opens at nine.",
    "He plays the violin.": "He has given up the violin, and taken up the flute instead.",
    "The club meets in the library.": "The club no longer meets in the library; it has moved.",
    "We buy paper from a local mill.": "We switched to another mill, and ended the old contract.",
    "The bridge is 300 metres long.": "Correction: the bridge is 300 metres long, not 200.",
    "The lamp in the hall is blue.": "The old lamp was replaced with a new one.",
    "She sings in a choir.": "She stopped singing, and has left the choir.",
    "The ticket costs ten dollars.": "The ticket has gone up to ten dollars from now on.",
    "The parade follows the river.": "The earlier route was dropped: it now follows the river.",
    "The museum has a director.": "A new director has taken over at the museum.",
}
CENTRING = 0.9
"""How much of the mean vector is taken off. All of it would leave nothing of a lone note."""
# Each is a place on the way from what unrelated texts get to what an answer gets.
_RELATED, _ANSWERING = 0.4, 0.85


@dataclass(frozen=True)
class Calibration:
    centre: NDArray[np.float32]
    """The mean of unrelated notes' vectors: what the model puts into every one."""
    least_related: float
    """The cosine below which a note has nothing to do with a query."""
    unrelated_tokens: float
    """How close a query's token usually comes to some token of an unrelated note."""
    least_answering: float
    """A note with no token this close to a query's centred vector probably does not answer it."""
    change: NDArray[np.float32]
    """A vector's product with this grows by about 1 when its text tells of a change."""

    @classmethod
    def measure(
        cls, as_query: Callable[[str], Encoded], as_note: Callable[[str], Encoded]
    ) -> "Calibration":
        queries, notes = list(map(as_query, _PROBES)), list(map(as_note, _PROBES.values()))
        vectors = np.array([note.whole for note in notes])
        asked, centre = np.array([query.whole for query in queries]), vectors.mean(axis=0)
        centred = asked - CENTRING * centre
        centred /= np.linalg.norm(centred, axis=1, keepdims=True)
        evidence = np.array([(note.tokens @ centred.T).max(axis=0) for note in notes])
        closest = [
            query.closest_tokens(note)[1:-1].mean()
            for query, note in zip(queries, notes[1:], strict=False)
        ]
        steps = [as_note(news).whole - as_note(state).whole for state, news in _CHANGES.items()]
        step = np.mean(steps, axis=0)
        return cls(
            centre,
            least_related=_between(asked @ vectors.T, _RELATED),
            unrelated_tokens=float(np.mean(closest)),
            least_answering=_between(evidence, _ANSWERING),
            change=step / (step @ step),
        )


def _between(scores: NDArray[np.float32], share: float) -> float:
    """The scores of each question with its own answer are on the diagonal."""
    answering = np.eye(len(scores), dtype=bool)
    unrelated = scores[~answering].mean()
    return float(unrelated + share * (scores[answering].mean() - unrelated))
