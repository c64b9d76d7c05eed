"""The next step, for each way in which a command can be refused."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from center import errors
from center.errors import CenterError

Advice = Mapping[type[CenterError], str]

_USUAL: Advice = {
    errors.Unauthenticated: "Set MEMORIES_CENTER_TOKEN to a current member token.",
    errors.Untrusted: "Do not go on until the Center's operator can explain this.",
    errors.LimitReached: "Wait, then run the command again.",
    errors.Locked: "Ask the operator to run `memories center unlock`.",
    errors.Unavailable: "Check the Center's URL, and try again.",
}
AS_A_DEVICE: Advice = {
    errors.Unauthenticated: (
        "This device was revoked or has expired. Run `memories device hosted pair` again."
    ),
    errors.NotFound: "Ask the approver to run `memories device approver seal` for this device.",
}


@contextmanager
def advising(advice: Advice | None = None) -> Iterator[None]:
    try:
        yield
    except CenterError as error:
        steps = {**_USUAL, **(advice or {})}
        if step := next((steps[kind] for kind in type(error).mro() if kind in steps), None):
            error.add_note(step)
        raise
