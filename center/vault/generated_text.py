"""The text that a structured card's body repeats from its data, for search and for assistants."""

from typing import Annotated

import msgspec
from msgspec import Meta, structs

from center import wire
from center.errors import Invalid
from center.vault.content import Content

TYPED, BRAIN, TEMPLATE, WORKFLOW = "typed", "brain", "workflow_template", "workflow"
MAX_STEPS = 100

Value = str | int | float


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    title: str
    status: str = ""
    note: str = ""


class Structure(msgspec.Struct, frozen=True):
    """A card's `data`. A typed card has values, a brain an abstract, and the other two steps."""

    values: dict[str, Value] = {}
    abstract: str = ""
    steps: Annotated[list[Step], Meta(max_length=MAX_STEPS)] = []


def is_structured(card: Content) -> bool:
    return card.kind == "card" and card.form in (TYPED, BRAIN, TEMPLATE, WORKFLOW)


def structure_of(card: Content) -> Structure:
    return wire.convert(card.data, Structure)


def generated_text(card: Content) -> str:
    structure = structure_of(card)
    if card.form == BRAIN:
        return structure.abstract
    if card.form == TYPED:
        return "\n".join(f"{name}: {value}" for name, value in structure.values.items())
    return "\n".join(
        f"{number}. {step.status and f'[{step.status}] '}{step.title}"
        + (step.note and f": {step.note}")
        for number, step in enumerate(structure.steps, 1)
    )


def own_text(card: Content) -> str:
    """What someone has typed above and below the generated text."""
    if not (generated := generated_text(card)):
        return card.body
    before, _, after = f"\n{card.body}\n".partition(f"\n{generated}\n")
    return "\n\n".join(filter(None, (before.strip("\n"), after.strip("\n"))))


def with_data(card: Content, **changes: object) -> Content:
    """Change a card's data, and its generated text with it. Where that is missing, add it."""
    changed = structs.replace(card, data=card.data | msgspec.to_builtins(changes))
    old, new = generated_text(card), generated_text(changed)
    before, found, after = f"\n{card.body}\n".partition(f"\n{old}\n")
    if old and found:
        return structs.replace(changed, body=f"{before}\n{new}\n{after}"[1:-1])
    return structs.replace(changed, body="\n\n".join(filter(None, (card.body, new))))


def with_generated_text(content: Content) -> Content:
    """Put back the generated text that a new body lacks, so that readers see the card's data."""
    try:
        return with_data(content) if is_structured(content) else content
    except Invalid:  # An import brings any data, and that must not make a card's text read-only.
        return content
