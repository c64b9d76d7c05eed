import re

import pytest

from tests.support.browser import form_on
from tests.support.site import DELETE, ORIGIN, READ, REDIRECT, WRITE, query_of


@pytest.fixture
async def assistant(shared_site):
    return await shared_site.register()


@pytest.mark.parametrize(
    "state",
    ["x" * 4000, "vscode://dynamic/cb?a=1&b=%2F#c", "a b+c\r\nSet-Cookie: é<\"'>", None],
    ids=["long", "a URI", "awkward characters", "absent"],
)
async def test_the_callback_has_a_url_safe_code_the_issuer_and_the_same_state(assistant, state):
    callback = await assistant.authorize(state=state)
    answer = query_of(callback)
    assert callback.startswith(f"{REDIRECT}?")
    assert re.fullmatch(r"[\w-]{43,}", answer["code"])
    assert (answer["iss"], answer.get("state")) == (ORIGIN, state)


async def test_a_denial_goes_back_with_the_issuer_and_no_code(assistant):
    answer = query_of(await assistant.authorize(decision="deny"))
    answer.pop("error_description")
    assert answer == {"error": "access_denied", "state": "the state", "iss": ORIGIN}


async def test_the_redirects_own_query_is_kept(shared_site):
    redirect = f"{REDIRECT}?tenant=a%20b"
    assistant = await shared_site.register(redirect_uris=[redirect])
    assert query_of(await assistant.authorize(redirect_uri=redirect))["tenant"] == "a b"


@pytest.mark.parametrize(
    "parameters",
    [
        {"ui_locales": "en-US", "nonce": "n", "prompt": "consent", "notion_user_id": "1"},
        {"scope": "", "resource": "", "redirect_uri": ""},
        {"resource": f"{ORIGIN}/mcp/"},
        {"resource": ORIGIN},
        {"resource": "HTTPS://MEMORIES.TEST:443/mcp"},
        {"resource": [f"{ORIGIN}/mcp", f"{ORIGIN}/mcp"]},
    ],
    ids=str,
)
async def test_clients_own_spellings_get_a_working_token(assistant, parameters):
    await assistant.redeem(await assistant.code(**parameters), **parameters)
    assert await assistant.has_access()


FAULTS = {
    "no challenge": ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
    "a method alone": ({"code_challenge": None}, "invalid_request"),
    "no method means plain": ({"code_challenge_method": None}, "invalid_request"),
    "plain": ({"code_challenge_method": "plain"}, "invalid_request"),
    "a short challenge": ({"code_challenge": "short"}, "invalid_request"),
    "a repeated challenge": ({"code_challenge": ["a" * 43, "b" * 43]}, "invalid_request"),
    "a repeated response type": ({"response_type": ["code", "token"]}, "invalid_request"),
    "a repeated state": ({"state": ["the state", "another"]}, "invalid_request"),
    "a repeated scope": ({"scope": [READ, WRITE]}, "invalid_request"),
    "a repeated method": ({"code_challenge_method": ["S256", "plain"]}, "invalid_request"),
    "the implicit grant": ({"response_type": "token"}, "unsupported_response_type"),
    "an odd response type": ({"response_type": 'é"\\'}, "unsupported_response_type"),
    "another origin": ({"resource": "https://other.test/mcp"}, "invalid_target"),
    "another port": ({"resource": f"{ORIGIN}:8443/mcp"}, "invalid_target"),
    "another path": ({"resource": f"{ORIGIN}/v1"}, "invalid_target"),
    "a fragment": ({"resource": f"{ORIGIN}/mcp#x"}, "invalid_target"),
    "one foreign resource": ({"resource": [ORIGIN, "https://other.test"]}, "invalid_target"),
    "an unreadable resource": ({"resource": "https://["}, "invalid_target"),
}


@pytest.mark.parametrize(("parameters", "error"), FAULTS.values(), ids=FAULTS)
async def test_a_faulty_request_goes_back_as_an_error(assistant, parameters, error):
    answer = query_of(await assistant.authorize(**parameters))
    answer.pop("error_description", None)
    assert answer == {"error": error, "state": "the state", "iss": ORIGIN}


UNSAFE = {
    "no client": {"client_id": None},
    "an unknown client": {"client_id": "nobody"},
    "a client id with a NUL": {"client_id": "a\0b"},
    "another host": {"redirect_uri": "https://other.test/callback"},
    "a longer path": {"redirect_uri": f"{REDIRECT}/more"},
    "an added query": {"redirect_uri": f"{REDIRECT}?next=1"},
    "another port": {"redirect_uri": "https://assistant.test:8443/callback"},
    "an odd redirect": {"redirect_uri": 'https://é"\\['},
    "two redirects": {"redirect_uri": [REDIRECT, "https://other.test/"]},
    "a bad redirect and type": {"redirect_uri": "https://other.test/", "response_type": "token"},
    "too long a request": {"state": "x" * 13_000},
}


@pytest.mark.parametrize("parameters", UNSAFE.values(), ids=UNSAFE)
async def test_an_unknown_client_or_redirect_gets_a_page_and_no_redirect(assistant, parameters):
    page = await assistant.site.http.get(assistant.authorization_url(**parameters))
    assert page.status_code == 400
    assert page.headers["content-type"].startswith("text/html")
    assert "location" not in page.headers


async def test_a_strangers_error_redirect_waits_for_sign_in(assistant):
    url = assistant.authorization_url(response_type="token")
    assert (await assistant.site.http.get(url)).headers["location"].startswith("/sign-in?")
    await assistant.connect()
    assert (await assistant.site.http.get(url)).headers["location"].startswith(REDIRECT)


@pytest.mark.parametrize(
    ("requested", "offered"),
    [
        (None, [READ, WRITE, DELETE]),
        ("openid offline_access", [READ, WRITE, DELETE]),
        ("mcp:tools", [READ, WRITE]),
        (f"{DELETE} openid {READ} {READ}", [READ, DELETE]),
        (f"{READ} memory:secrets", [READ]),
    ],
)
async def test_unknown_scopes_are_dropped_and_none_means_all(assistant, requested, offered):
    await assistant.authorize(decision="deny")
    page = await assistant.site.browser.open(assistant.authorization_url(scope=requested))
    assert form_on(page).choices["scope"] == offered


async def test_the_token_reports_the_scopes_that_were_ticked(shared_site):
    assistant = await shared_site.register(scope=WRITE)
    response = await assistant.redeem(await assistant.code([READ, DELETE]))
    assert response.json()["scope"] == f"{READ} {DELETE}"
