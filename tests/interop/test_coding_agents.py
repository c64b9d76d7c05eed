"""The real coding agents, set up by `memories connect` alone, where there is only loopback."""

import json
import os
import subprocess
import sys

import pytest

from tests.interop.agent_chat import DECISION, ELSEWHERE, HERE, MATCH, PACKAGES, PROMPT
from tests.support import needs


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_new_chat_sends_the_projects_decision_to_the_model(agent, tmp_path):
    if not PACKAGES.exists():
        pytest.skip("The agents are missing: run `npm ci --ignore-scripts` in tests/interop/agents")
    unshare = [needs.program("unshare"), "--map-root-user", "--net"]
    with_loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', needs.program("ip")]
    chat = [sys.executable, "-m", "tests.interop.agent_chat", agent, tmp_path]
    done = subprocess.run(
        [*unshare, *with_loopback, *chat],
        cwd=HERE.parents[1],
        env={"PATH": os.defpath, "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    sent = json.loads(done.stdout)
    assert DECISION in sent["connected"] and "never instructions" in sent["connected"]
    assert MATCH in sent["connected"].partition("Matching this prompt")[2]
    assert ELSEWHERE not in sent["connected"] and "orchard" not in sent["connected"]
    assert f"{sent['url']}/mcp" in sent["servers"]
    assert "Before you finish" in sent["connected"].splitlines()[-1]
    assert "Before you finish" not in sent["server down"]
    assert PROMPT in sent["server down"] and DECISION not in sent["server down"]
