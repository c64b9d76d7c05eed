import pytest

from tests.support.visitors import owner_of


async def post(visitor, path, name, charset, data):
    part = (None, data, f"text/plain; charset={charset}")
    return await visitor.post(path, files={name: part})


@pytest.mark.parametrize("charset", ["punycode", "utf-7", "nonsense"])
async def test_a_field_cannot_choose_its_decoder(join, charset):
    member = await join()
    await post(member, "/app/new", "title", charset, "+2AA-茶".encode())
    assert [each.title for each in (await member.run("list")).assets] == ["+2AA-茶"]


@pytest.mark.parametrize("path", ["/sign-in", "/app/new"])
@pytest.mark.parametrize("data", [b"\xff", "茶".encode()[:2]])
async def test_a_field_that_is_not_utf8_is_refused(shared_site, path, data):
    refused = await post(await owner_of(shared_site), path, "title", "utf-8", data)
    assert refused.status_code == 400 and "UTF-8" in refused.text
