"""A browser gets a page wherever it strays, on both programs. Other clients get JSON."""

import pytest

from tests.support.api import open_api

BROWSER = {"accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}
STRAYS = ["/sing-in", "/ap/memories", "/static/nothing.css", "/.well-known/nothing", "/<b>"]


@pytest.fixture(scope="module", params=["gateway", "center"])
async def http(request, module_site, tmp_path_factory):
    if request.param == "gateway":
        yield module_site.http
    else:
        async with open_api(tmp_path_factory.mktemp("center")) as api:
            yield api.http


def is_page(response):
    return response.headers["content-type"].startswith("text/html")


@pytest.mark.parametrize("path", STRAYS)
async def test_a_browser_gets_a_page_with_a_way_back(http, path):
    response = await http.get(path, headers=BROWSER)
    assert response.status_code == 404 and is_page(response)
    assert "Nothing here" in response.text and "<b>" not in response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert 'href="/"' in response.text
    assert (await http.get("/", headers=BROWSER, follow_redirects=True)).status_code == 200


@pytest.mark.parametrize("accept", ["*/*", "", "application/json, text/html;q=0.1", "a/b;q=inf"])
async def test_other_clients_keep_their_json(http, accept):
    response = await http.get("/sing-in", headers={"accept": accept})
    assert response.status_code == 404
    assert response.json() == {"error": "not_found", "error_description": "Not Found."}


async def test_the_api_and_posts_keep_their_json_whatever_is_accepted(http):
    for method, path in [("GET", "/v1/nothing"), ("POST", "/tokens")]:
        assert (await http.request(method, path, headers=BROWSER)).json()["error"] == "not_found"


async def test_an_address_that_only_takes_posts_gets_a_page(http):
    response = await http.get("/sign-out", headers=BROWSER)
    assert response.status_code == 405 and is_page(response)


async def test_a_center_without_pages_offers_no_dead_link():
    async with open_api() as api:
        for path in ("/", "/app/"):
            response = await api.http.get(path, headers=BROWSER)
            assert response.status_code == 404 and is_page(response)
            assert response.text.count("<a ") == response.text.count('<a href="/language?')


async def test_the_mcp_address_explains_itself_and_keeps_its_challenge(module_site):
    plain = await module_site.http.get("/mcp")
    opened = await module_site.http.get("/mcp", headers=BROWSER)
    assert (plain.status_code, plain.json()["error"]) == (401, "unauthorized")
    assert opened.status_code == 401 and is_page(opened) and "assistant" in opened.text
    assert opened.headers["www-authenticate"] == plain.headers["www-authenticate"]
