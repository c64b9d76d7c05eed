import pytest

from gateway.config.settings import Settings
from mcp_tools.instructions import ADVISED_TOOLS, instructions
from scripts.generate_docs import DOCS, PAGES, generated


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    assert (DOCS / page).read_text(encoding="utf-8") == generated(page), "Run `make docs`."


def test_every_setting_is_described():
    assert [name for name, field in Settings.model_fields.items() if not field.description] == []


def test_the_text_for_rule_files_is_what_the_server_sends():
    page = " ".join((DOCS / "clients.md").read_text(encoding="utf-8").split())
    assert instructions(ADVISED_TOOLS) in page
