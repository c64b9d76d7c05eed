"""Changing a structured card's data and the rest of it in one revision."""

from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, structs

from center.access.rights import Right
from center.cards.card_types import shelf_of
from center.cards.structure import card_of
from center.cards.typed import Given, filled
from center.cards.workflows import Status, StepTitle
from center.credentials.storing import Name
from center.errors import Invalid
from center.vault.assets import check_generic_write
from center.vault.content import Content, Fields, Id, Line, Notes
from center.vault.generated_text import (
    BRAIN,
    MAX_STEPS,
    TEMPLATE,
    TYPED,
    WORKFLOW,
    Step,
    generated_text,
    is_structured,
    with_data,
)
from center.vault.operation import Operation, Written
from center.vault.vault import Vault

_MAX_VALUES = 1024
"""More than a type has fields: a card keeps the values of those that were removed."""


class GivenStep(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: StepTitle
    status: Status = "pending"
    note: Line = ""


class CardUpdate(Operation[Written], tag="card_update", frozen=True):
    """Change some `values` of a typed card, a brain's `abstract`, or all `steps` of a workflow or
    template, and any `content` as `put` does. Its `body` is only your own text, without the data.
    A null or empty value clears a field; `with_credentials` then deletes a secret one's credential.
    """

    needs = Right.WRITE
    destructive = True
    asset: Id
    content: Fields = Fields()
    values: Annotated[dict[Name, Given], Meta(max_length=_MAX_VALUES)] | None = None
    abstract: Notes | None = None
    steps: Annotated[tuple[GivenStep, ...], Meta(min_length=1, max_length=MAX_STEPS)] | None = None
    expected_revision: Id | None = None
    with_credentials: bool = False

    def __repr__(self) -> str:
        return f"<{self.op()}>"

    async def run(self, vault: Vault) -> Written:
        found = (await vault.head(self.asset)).content
        form = found.form if is_structured(found) else TYPED
        head = await card_of(vault, form, self.asset, self.expected_revision)
        card, _ = self.content.over(head.content)
        if self.content.body is not UNSET:
            parts = (generated_text(card), self.content.body)
            card = structs.replace(card, body="\n\n".join(filter(None, parts)))
        check_generic_write(head.content, card)
        return Written.of(await vault.save(await self._with_data(vault, card), head))

    async def _with_data(self, vault: Vault, card: Content) -> Content:
        own = {TYPED: "values", BRAIN: "abstract", TEMPLATE: "steps", WORKFLOW: "steps"}[card.form]
        for part in ("values", "abstract", "steps"):
            if part != own and getattr(self, part) is not None:
                raise Invalid("This kind of card has no `{part}`.", part=part)
        if self.values:
            record = await shelf_of(vault).get(card.card_type)
            fields = record.value.fields if record else ()
            return await filled(
                vault, card, fields, self.values, delete_cleared=self.with_credentials
            )
        if self.steps and card.form == TEMPLATE:
            return with_data(card, steps=[Step(step.title) for step in self.steps])
        if self.steps:
            return with_data(card, steps=[Step(*structs.astuple(step)) for step in self.steps])
        return with_data(card) if self.abstract is None else with_data(card, abstract=self.abstract)
