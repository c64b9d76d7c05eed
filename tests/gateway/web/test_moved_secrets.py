import re

from center.access.caller import Caller
from mcp_tools.vault.backend import VaultTools


async def test_a_moved_secret_is_under_secrets_and_its_memory_links_to_it(center, join):
    member = await join()
    text = {"content": "Shop: postgres" + "://app:h4zelnut@db.internal/shop"}
    tools = VaultTools(center.dispatcher, None)
    reply = await tools.call(Caller.of(member.principal), "memory_save", text)
    memory = reply.structured_content["memory"]["id"]

    page = await member.get(f"/app/memories/{memory}")
    [link] = re.findall(r'href="([^"]+)"[^>]*>url-password, saved ', page.text)
    listing, secret = await member.get("/app/secrets"), await member.get(link)
    assert link in listing.text and f"/app/memories/{memory}" in secret.text
    assert "h4zelnut" not in page.text + listing.text + secret.text
