import httpx2

from tests.support.accounts import NEW_PASSWORD, PASSWORD, auth_settings
from tests.support.api import serve_api
from tests.support.browser import form_on
from tests.support.center_cli import cli  # noqa: F401

# ruff: noqa: F811


def test_the_operators_link_sets_a_password_once_at_a_center_that_runs_alone(cli, tmp_path):
    settings = auth_settings(tmp_path) | {"PUBLIC_URL": "http://127.0.0.1"}
    with serve_api(tmp_path, **settings) as api, httpx2.Client(base_url=api.url) as http:
        cli.url = api.url
        first = http.post("/v1/auth/register", json={"username": "ada", "password": PASSWORD})
        assert "no account" in cli.refused("account reset bob")
        link = cli.ok("account reset ADA")["url"]
        form = form_on(http.get(link)).fields | {"password": NEW_PASSWORD}
        home = http.post("/reset", data=form, follow_redirects=True)
        assert (home.status_code, home.url.path) == (200, "/app/")
        assert http.post("/reset", data=form | {"password": PASSWORD}).status_code == 401
        login = http.post("/v1/auth/login", json={"identity": "ada", "password": NEW_PASSWORD})
        assert login.json()["vault"] == first.json()["vault"]
