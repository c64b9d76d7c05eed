"""A workflow tracks the steps of a template. Nothing is executed."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from center.access.rights import Right
from center.cards.structure import Saving, Updating, card_of
from center.errors import Invalid
from center.vault.content import Content, Id, Line
from center.vault.generated_text import MAX_STEPS, Step, structure_of, with_data
from center.vault.generated_text import TEMPLATE as TEMPLATE
from center.vault.generated_text import WORKFLOW as WORKFLOW
from center.vault.operation import Operation, Written
from center.vault.vault import Vault

Status = Literal["pending", "in_progress", "done", "blocked", "skipped"]
StepTitle = Annotated[str, Meta(pattern=r"\S", max_length=1024)]


class WorkflowTemplateCard(Updating, tag="workflow_template_card", frozen=True):
    """Create a list of steps to start workflows from, or with `asset` update one.
    Workflows that have started keep their steps.
    """

    needs = Right.WRITE
    steps: Annotated[tuple[StepTitle, ...], Meta(min_length=1, max_length=MAX_STEPS)] | None = None

    async def run(self, vault: Vault) -> Written:
        card, head = await self.start(vault, TEMPLATE)
        if self.steps:
            card = with_data(card, steps=[Step(title) for title in self.steps])
        elif not head:
            raise Invalid("A new template needs `steps`.")
        return Written.of(await vault.save(card, head))


class WorkflowCard(Saving, tag="workflow_card", frozen=True):
    """Start a workflow from a template's id, with every step pending. Nothing is executed."""

    needs = Right.WRITE
    template: Id

    async def run(self, vault: Vault) -> Written:
        source = (await card_of(vault, TEMPLATE, self.template)).content
        card = self.over(
            Content(
                source.title,
                kind="card",
                form=WORKFLOW,
                project=source.project,
                links=(self.template,),
            )
        )
        # A copy must not show assistants what its template hides from them.
        card = structs.replace(card, private=card.private or not source.is_ordinary)
        steps = [Step(step.title, "pending") for step in structure_of(source).steps]
        return Written.of(await vault.save(with_data(card, steps=steps)))


class WorkflowStep(Operation[Written], tag="workflow_step", frozen=True):
    """Set the status of a workflow's step, counted from 1, and optionally its note."""

    needs = Right.WRITE
    destructive = True
    asset: Id
    step: Annotated[int, Meta(ge=1, le=MAX_STEPS)]
    status: Status
    note: Line | None = None
    expected_revision: Id | None = None

    async def run(self, vault: Vault) -> Written:
        head = await card_of(vault, WORKFLOW, self.asset, self.expected_revision)
        steps = structure_of(head.content).steps
        if self.step > len(steps):
            raise Invalid("The workflow has no step {step}.", step=self.step)
        old = steps[self.step - 1]
        note = old.note if self.note is None else self.note
        steps[self.step - 1] = Step(old.title, self.status, note)
        return Written.of(await vault.save(with_data(head.content, steps=steps), head))
