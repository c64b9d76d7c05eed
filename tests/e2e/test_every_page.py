"""Follows the links of a well-used vault, so that a page is checked whichever is added next."""

import re
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

import pytest

from center.access.requests import NewRequest
from gateway.web.app.sections import SECTIONS
from tests.support.accounts import auth_settings
from tests.support.mail import run_relay
from tests.support.samples import SECRET
from tests.support.served_site import serve_site
from tests.support.vaults import encoded
from tests.support.visitors import member_of
from tests.support.web import DESKTOP, PHONE, Tabs, assert_accessible

pytestmark = pytest.mark.slow

ROUTES = {
    route.path: re.compile(route.path.replace("{id:str}", "[^/]+") + "/?")
    for section in SECTIONS
    for route in section.routes
    if route.method == "GET"
}
NOT_PAGES = {"/app/suggestions", "/app/progress", "/app/memories/{id:str}/download"}
# All that the vault holds is Chinese, so any other English word was left untranslated.
NAMES = re.compile(
    "Memories|English|AgentMemory|OpenMemory|ChatGPT|Claude|Notion|Obsidian|Logseq|Markdown|Word|"
    "mcp-memory-service|mem0|Base32|otpauth|default|ada|lin|env|git|owner@example.com|shop, blog|"
    "SQLite|bank.example|assistant.test|work|bin|md|[KMG]iB|[A-Z_]{2,}|[\\w-]*\\d[\\w-]*|https?://\\S*"
)
WORDS_SHOWN = """() => {
    const page = document.body.cloneNode(true);
    for (const each of page.querySelectorAll("code, pre, noscript, textarea")) each.remove();
    const said = ["aria-label", "placeholder", "title"].flatMap(name =>
        [...page.querySelectorAll(`[${name}]`)].map(each => each.getAttribute(name)));
    const texts = document.createTreeWalker(page, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) said.push(texts.currentNode.data);
    return [document.title, ...said].join(" ");
}"""


async def fill(site):
    """Return the pages to start from."""
    ada = await member_of(site, "default", "allow_all", "ada")
    lin = await member_of(site, "default", "read", "lin")
    await site.services.center.requests.create(
        lin.principal, NewRequest(scope="rw", reason="整理笔记")
    )
    topics = ["饮食", "旅行", "工作", "健康", "读书"]
    for number in range(500):
        topic = topics[number % 5]
        text = f"关于{topic}的第 {number} 条笔记。另见 [[笔记 {number // 4}]]。"
        await ada.note(text, title=f"笔记 {number}", tags=[topic], project=f"{topic}计划")
    for number in range(3):
        await ada.run("delete", asset=(await ada.note(f"不要的草稿 {number}")).asset)
    await ada.note("只有我知道", private=True)
    await ada.note(encoded(b"tea"), title="合同.bin", kind="file")
    fields = [{"name": "电话"}, {"name": "门禁", "kind": "secret"}]
    contact = await ada.run("type_create", name="联系人", fields=fields)
    card = await ada.run(
        "card_create", type=contact.asset, title="小林", values={"电话": "1", "门禁": "2"}
    )
    login = await ada.run("login_card", title="邮箱", username="小林", password="密", otp=SECRET)
    await ada.run("credential_copy", asset=login.asset, field="password")
    assistant = await site.connect(client_name="Claude")
    for city in ("上海", "杭州"):
        saved = await assistant.call("memory_save", content=f"我现在住在{city}，每天骑车上班。")
    note = saved["memory"]["id"]
    table = "- [x] 看 [[笔记 1]] 和 [[还没写]]\n\n| 城市 |\n|---|\n| 杭州 |"
    edited = await ada.note("清单", title="周末")
    await ada.run("put", asset=edited.asset, content={"body": table})
    pages = [f"/app/memories/{each}" for each in (edited.asset, card.asset, login.asset, note)]
    pages.append(f"/app/cards/{card.asset}/edit")
    return [*pages, "/app/?q=骑车", "/app/memories/0", "/app/vaults?vault=default"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        run_relay(folder) as relay,
        serve_site(folder, **auth_settings(folder, relay.table())) as served,
    ):
        served.starts = served.run(fill, served.site)
        served.reader = served.run(member_of, served.site, "default", "read", "2").token
        yield served


def route_of(url):
    path = urlsplit(url).path
    return next((route for route, pattern in ROUTES.items() if pattern.fullmatch(path)), None)


def crawl(page, waiting):
    """Open one page of each route, and of each set of query names. Yield the route."""
    seen = {(route_of(url), frozenset()) for url in waiting if "?" not in url}
    for url in waiting:
        page.goto(url)
        yield route_of(url)
        for link in page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)"):
            kind = (
                route_of(link),
                frozenset(parse_qs(urlsplit(link).query)) - {"from", "start", "vault"},
            )
            if kind[0] not in (None, *NOT_PAGES) and kind not in seen:
                seen.add(kind)
                waiting.append(link)


def every_page(served, page):
    yield from crawl(page, [served.url + path for path in served.starts])
    page.goto(f"{served.url}/app/connections")
    page.locator("a[href*='/undo']").first.click()
    page.locator("main form[method=post] button").click()
    page.locator("a[href*='/redo']").click()
    yield route_of(page.url)
    page.locator("main form[method=post] button").click()
    assistant = served.run(served.site.register, client_name="Claude")
    for path in (assistant.authorization_url(), "/", "/password"):
        page.goto(served.url + path)
        yield path
    page.context.clear_cookies(name=re.compile("session"))
    for path in ("/sign-in", "/sign-up", "/verify", "/reset", "/join", "/0", "/sign-in/token"):
        page.goto(served.url + path)
        yield path
    page.locator("[name=token]").fill(served.reader)
    page.locator("main form button").click()
    for path in ("/app/access", "/app/access/requests/new"):
        page.goto(served.url + path)
        yield path


@pytest.mark.parametrize(
    ("locale", "viewport", "color_scheme"), [("en", DESKTOP, "light"), ("zh-CN", PHONE, "dark")]
)
def test_every_page_is_accessible_and_in_one_language(
    served, chromium, locale, viewport, color_scheme
):
    with ExitStack() as contexts:
        tabs, reached, english = Tabs(chromium, contexts), set(), {}
        tabs.expected_statuses = {404, 410}
        looks = {"locale": locale, "viewport": viewport, "color_scheme": color_scheme}
        page = tabs.signed_in(served, timezone_id="Asia/Shanghai", **looks)
        for route in every_page(served, page):
            reached.add(route)
            assert_accessible(page)
            if words := re.findall("[A-Za-z]{2,}", NAMES.sub("", page.evaluate(WORDS_SHOWN))):
                english[page.url] = words
    assert tabs.complaints == []
    assert ROUTES.keys() - reached == NOT_PAGES
    assert bool(english) == (locale == "en"), english
