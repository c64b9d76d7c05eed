import pytest

from mcp_tools.vault.backend import VaultTools
from tests.support import needs
from tests.support.center import center_in, user_of

pytest_plugins = ["tests.support.center"]

ENGLISH = "Clause {}. The tenant shall keep all receipts and send the accounts to the agent. "
CHINESE = "第{}条 租户应当妥善保存全部收据，并按时向代理人提交账目。"
DOG, GOU = "One small dog is allowed in the flat. ", "公寓内可以饲养一只小狗。"


def document(clause, fact, count):
    clauses = [clause.format(number) for number in range(count)]
    clauses.insert(count * 2 // 3, fact)
    return "".join(clauses)


async def recall(user, query, format="full"):
    tools = VaultTools(user.center.dispatcher, None)
    reply = await tools.call(user.caller, "memory_recall", {"query": query, "format": format})
    return reply.structured_content


@pytest.mark.parametrize(
    ("clause", "fact", "query"),
    [(ENGLISH, DOG, "may the tenant keep a dog"), (CHINESE, GOU, "租户可以养小狗吗")],
    ids=["English", "Chinese"],
)
async def test_recall_gives_the_passage_with_the_rare_words(user, clause, fact, query):
    await user.save(document(clause, fact, 3000), category="document")
    await user.save("Likes tea")
    found = await recall(user, query)
    passage = found["results"][0]
    assert fact in passage["content"] and len(passage["content"]) < 1100
    assert passage["truncated"]
    assert fact.strip() in (await recall(user, query, "compact"))["results"][0]["snippet"]
    assert "weak" not in await recall(user, fact)


@pytest.mark.slow
async def test_recall_gives_the_passage_that_is_closest_in_meaning(tmp_path):
    async with center_in(tmp_path, MEMORIES_EMBEDDING_MODEL=needs.model()) as center:
        user = await user_of(center)
        await user.save(document(ENGLISH, DOG * 3, 40), category="document")
        await center.embedder.settle(user.caller.vault)
        for query in ("pets", "可以养宠物吗"):
            assert "dog" in (await recall(user, query, "compact"))["results"][0]["snippet"]
