import pytest

from oauth.clients import redirects


@pytest.mark.parametrize(
    "uri",
    [
        "http://assistant.test/cb",
        "http://localhost.assistant.test/cb",
        "https://assistant.test/cb#fragment",
        "https://user@assistant.test/cb",
        "https://assistant.test\\@other.test/",
        "https://assistant.test/a b",
        "https://assistant.test/\r\n",
        "https://assistant.test:port/",
        "https://аssistant.test/",
        "https:///cb",
        "https://[",
        "/cb",
        "",
        "JavaScript:alert(1)",
        "data:text/html,x",
        "file:///cb",
        "unlisted://cb",
    ],
)
def test_an_unsafe_or_ambiguous_redirect_cannot_be_registered(uri):
    assert not redirects.is_allowed(uri, {"cursor", "javascript", "data", "file"})


@pytest.mark.parametrize(
    ("requested", "registered", "matches"),
    [
        ("http://127.0.0.1:5000/cb", "http://127.0.0.1/cb", True),
        ("http://localhost:5000/cb", "http://localhost:8787/cb", True),
        ("http://[::1]:5000/cb?a=1", "http://[::1]/cb?a=1", True),
        ("http://localhost:5000/cb", "http://127.0.0.1/cb", False),
        ("http://localhost:5000/other", "http://localhost/cb", False),
        ("http://localhost:5000/cb?a=1", "http://localhost/cb", False),
        ("http://localhost:5000/cb#a", "http://localhost/cb", False),
        ("http://other.test@localhost/cb", "http://localhost/cb", False),
        ("http://localhost:99999/cb", "http://localhost/cb", False),
        ("https://localhost:5000/cb", "http://localhost/cb", False),
        ("https://assistant.test:444/cb", "https://assistant.test/cb", False),
        ("https://assistant.test/cb/", "https://assistant.test/cb", False),
        ("https://a.assistant.test/cb", "https://*.assistant.test/cb", False),
    ],
)
def test_a_redirect_matches_exactly_but_for_a_loopback_port(requested, registered, matches):
    assert redirects.matches(requested, registered) is matches
