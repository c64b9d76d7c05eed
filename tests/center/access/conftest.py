import pytest

from tests.center.access.team import team_in


@pytest.fixture
async def team(tmp_path):
    """An owner, two admins, an editor and a reader, and `zoe`, who owns another vault."""
    async with team_in(tmp_path) as team:
        await team.add("zoe", "all", vault="other")
        yield team
