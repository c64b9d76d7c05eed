import pytest

from tests.support.browser import form_on
from tests.support.site import DELETE, EMAIL, PASSWORD, READ, REDIRECT, WRITE, Assistant, query_of


async def consent_page(assistant, browser=None, **parameters):
    browser = browser or assistant.site.browser
    page = await browser.open(assistant.authorization_url(**parameters))
    if page.url.path == "/sign-in":
        page = await browser.submit(page, email=EMAIL, password=PASSWORD)
    return page


@pytest.fixture
async def assistant(shared_site):
    return await shared_site.register()


async def test_read_write_and_the_default_vault_are_preselected(assistant):
    page = await consent_page(assistant)
    form = form_on(page)
    assert (form.fields["scope"], form.fields["target"]) == ([READ, WRITE], ["default"])
    assert form.choices["decision"] == ["allow", "deny"]
    assert "unverified" in page.text
    assert "<strong>assistant.test</strong>" in page.text
    assert "on this device" not in page.text


async def test_agentmemory_is_preselected_when_it_is_configured(make_site):
    site = await make_site(
        AGENTMEMORY_URL="http://agentmemory.invalid", AGENTMEMORY_SECRET="secret"
    )
    form = form_on(await consent_page(await site.register()))
    assert form.fields["target"] == ["agentmemory"]
    assert form.choices["target"] == ["agentmemory", "default", ""]


async def test_a_documents_host_is_shown_as_verified(shared_site):
    url = "https://vendor.test/client.json"
    shared_site.web.publish(
        url, {"client_id": url, "client_name": "A", "redirect_uris": [REDIRECT]}
    )
    page = await consent_page(Assistant(shared_site, url))
    assert "<strong>vendor.test</strong>" in page.text
    assert "unverified" not in page.text


async def test_a_loopback_redirect_gets_a_warning(shared_site):
    assistant = await shared_site.register(redirect_uris=["http://localhost/cb"])
    assert "on this device" in (await consent_page(assistant, redirect_uri=None)).text


async def test_a_clients_text_stays_text(shared_site):
    markup = '"></title><script>{{ 7 * 7 }}</script>'
    assistant = await shared_site.register(client_name=markup, logo_uri="https://logo.test/a.png")
    page = await consent_page(assistant, state=markup)
    assert "&lt;script&gt;{{ 7 * 7 }}" in page.text
    assert "<script>" not in page.text
    assert "logo.test" not in page.text


async def test_pages_forbid_framing_and_leave_the_hop_back_alone(assistant):
    http = assistant.site.http
    for page in (
        await consent_page(assistant),
        await http.get("/sign-in"),
        await http.get("/authorize"),
    ):
        policy = page.headers["content-security-policy"]
        assert "frame-ancestors 'none'" in policy
        assert "form-action" not in policy
        assert "cross-origin-opener-policy" not in page.headers
        assert page.headers["referrer-policy"] != "no-referrer"
        assert page.headers["cache-control"] == "no-store"


async def test_consent_is_asked_every_time_and_never_given_by_a_get(assistant):
    await assistant.connect()
    page = await consent_page(assistant, prompt="none", decision="allow", target="default")
    assert (page.status_code, page.url.path) == (200, "/consent")


async def test_a_forged_post_is_refused(shared_site, assistant):
    theirs = form_on(await shared_site.new_browser().open("/sign-in")).fields["_csrf_token"]
    for token in (None, "forged", theirs):
        page = await consent_page(assistant)
        response = await shared_site.browser.submit(page, decision="allow", _csrf_token=token)
        assert response.status_code == 403
    assert not (await shared_site.services.oauth.clients.find(assistant.client_id)).used


async def test_a_post_without_a_session_leads_to_sign_in(shared_site, assistant):
    page, stranger = await consent_page(assistant), shared_site.new_browser()
    token = form_on(await stranger.open("/sign-in")).fields["_csrf_token"]
    response = await stranger.submit(page, decision="allow", _csrf_token=token)
    assert response.url.path == "/sign-in"


async def test_the_request_is_checked_again_when_it_is_posted(shared_site, assistant):
    altered = assistant.authorization_url(redirect_uri="https://other.test/").partition("?")[2]
    page = await consent_page(assistant)
    response = await shared_site.browser.submit(page, decision="allow", request=altered)
    assert response.status_code == 400


async def test_a_post_cannot_grant_a_scope_that_was_not_offered(shared_site, assistant):
    page = await consent_page(assistant, scope=READ)
    ticked = [READ, DELETE, "memory:secrets"]
    response = await shared_site.browser.submit(page, decision="allow", scope=ticked)
    tokens = await assistant.redeem(query_of(response.headers["location"])["code"])
    assert tokens.json()["scope"] == READ


async def test_anything_but_allow_is_a_denial(shared_site, assistant):
    response = await shared_site.browser.submit(await consent_page(assistant))
    assert query_of(response.headers["location"])["error"] == "access_denied"


FAULTS = {
    "no scope": {"scope": None},
    "a backend that is off": {"target": "agentmemory"},
    "no name for the new vault": {"target": ""},
    "an unusable name": {"target": "", "new_vault": "<script>\0"},
}


@pytest.mark.parametrize("choices", FAULTS.values(), ids=FAULTS)
async def test_a_bad_choice_can_be_mended_on_the_page(shared_site, assistant, choices):
    browser = shared_site.browser
    page = await browser.submit(await consent_page(assistant), decision="allow", **choices)
    assert page.status_code == 400
    assert 'role="alert"' in page.text
    assert "<script>" not in page.text
    mended = await browser.submit(page, decision="allow", scope=READ, target="default")
    assert "code" in query_of(mended.headers["location"])


async def test_a_connection_reaches_only_the_vault_that_was_chosen(site):
    await (await site.connect(target="work")).call("memory_save", content="The launch is in May.")
    for target, found in [("work", 1), ("default", 0)]:
        recalled = await (await site.connect(target=target)).call("memory_recall", query="launch")
        assert len(recalled["results"]) == found


async def test_signing_out_at_consent_keeps_the_request(shared_site, assistant):
    browser = shared_site.new_browser()
    page = await browser.submit(await consent_page(assistant, browser), "/sign-out")
    page = await browser.submit(page, email=EMAIL, password=PASSWORD)
    response = await browser.submit(page, decision="allow")
    assert query_of(response.headers["location"])["state"] == "the state"
