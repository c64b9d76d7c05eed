import pytest

from tests.support import needs


@pytest.mark.slow
async def test_the_main_journeys_and_the_clipboard_work_in_firefox(server, node):
    sign_in = {"SITE": server.url, "EMAIL": server.email, "PASSWORD": server.password}
    async with node("firefox.js", FIREFOX=needs.firefox(), **sign_in) as journeys:
        await journeys.finish()
        assert journeys.process.returncode == 0
