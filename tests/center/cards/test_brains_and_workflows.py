import pytest

from center.access.rights import Right
from center.errors import Conflict, Invalid, NotFound
from tests.center.credentials.calls import call, make, member

pytest_plugins = ["tests.support.center"]


async def test_a_brain_resolves_to_the_links_that_the_caller_can_see(center, user):
    owner = await member(center)
    links = [await owner.save("tea"), await owner.save("x", private=True), await owner.save("y")]
    brain = await make(owner, "brain_card", title="Drinks", abstract="Warm", links=links)
    await call(owner, "delete", asset=links[2])
    await call(user, "brain_card", asset=brain, abstract="Steaming")
    resolved = await call(user, "brain_resolve", asset=brain)
    assert resolved["abstract"] == "Steaming"
    assert [each["title"] for each in resolved["links"]] == ["tea"]
    assert len((await call(owner, "brain_resolve", asset=brain))["links"]) == 2
    assert (await user.find("steaming"), await user.find("warm")) == ([brain], [])
    with pytest.raises(Invalid, match="link"):
        await call(user, "brain_card", title="t", links=[links[1]])
    with pytest.raises(Invalid, match="not a brain card"):
        await call(user, "brain_card", asset=links[0], abstract="x")


async def test_a_workflow_tracks_its_own_copy_of_the_steps(user):
    writer = user.holding(Right.WRITE)
    template = await make(writer, "workflow_template_card", title="Release", steps=["Test", "Tag"])
    first = await call(writer, "workflow_card", template=template)
    step = {"asset": first["asset"], "step": 1, "status": "done"}
    await call(writer, "workflow_template_card", asset=template, steps=["Other"])
    await call(writer, "workflow_step", **step | {"status": "blocked", "note": "flaky"})
    await call(writer, "workflow_step", **step)
    read = await call(user, "read", asset=first["asset"])
    assert (read["title"], read["body"]) == ("Release", "1. [done] Test: flaky\n2. [pending] Tag")
    for change, error in [
        ({"step": 3}, Invalid),
        ({"status": "run"}, Invalid),
        ({"asset": template}, Invalid),
        ({"expected_revision": first["revision"]}, Conflict),
    ]:
        with pytest.raises(error):
            await call(writer, "workflow_step", **step | change)


async def test_a_workflow_from_a_private_template_is_private(center, user):
    owner = await member(center)
    template = await make(owner, "workflow_template_card", title="t", steps=["a"], private=True)
    workflow = await make(owner, "workflow_card", template=template, private=False)
    with pytest.raises(NotFound):
        await call(user, "read", asset=workflow)
