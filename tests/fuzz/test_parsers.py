"""Whatever a parser is given, it yields something sound or raises its own error."""

import json
from contextlib import suppress
from html.parser import HTMLParser
from ipaddress import ip_network
from urllib.parse import urlsplit

from hypothesis import given
from hypothesis import strategies as st
from joserfc.jwk import ECKey, OKPKey

from center.access.scopes import Scope
from center.access.statics import StaticGrant
from center.access.tickets import GrantTicket, Signer, parse_seed, verify_ticket
from center.credentials.codes import generator
from center.errors import Conflict, Forbidden, Invalid, Malformed
from center.json_limit import has_too_many_parts
from center.search.snippets import passage
from center.search.text import overlap, query_terms, terms_of
from center.transfer.legacy import _by_vault
from gateway.runtime.edge import client_address
from gateway.web.app.markdown import Destination, _render
from mcp_tools.backend import ToolError
from mcp_tools.vault.memory import unix_time
from oauth.clients import redirects
from oauth.clients.documents import described_client, is_document_url
from oauth.errors import BadClient
from tests.fuzz.inputs import damaged, encoded, fuzzed, spliced, texts, values

LOOPBACK, DOCUMENT_URL = "http://127.0.0.1:8000/back?a=b", "https://client.test/client.json"
KEYS = [kind.generate_key().as_dict(private=False) for kind in (ECKey, OKPKey)]
DOCUMENT = {
    "client_id": DOCUMENT_URL,
    "client_name": "Assistant",
    "redirect_uris": [LOOPBACK],
    "token_endpoint_auth_method": "private_key_jwt",
    "jwks": {"keys": [KEYS[0] | {"kid": "one", "use": "sig", "alg": "ES256"}, KEYS[1]]},
}
SIGNER = Signer("corp", bytes(32))
TICKET = SIGNER.sign(GrantTicket(), 0)
SEED = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
PROSE = "The café's HTTPServer_v2 runs. 東京に行きました 한국어를 " * 3


@fuzzed(60)
@given(spliced(LOOPBACK, "http://[::1]/back", DOCUMENT_URL, "cursor://app/back"))
def test_a_redirect_uri_that_passes_leads_where_it_seems_to(uri):
    is_document_url(uri)
    if redirects.is_allowed(uri, ["cursor"]):
        assert uri.isascii() and uri.isprintable() and not set(uri) & set(" \\#")
        assert redirects.matches(uri, uri) and "@" not in urlsplit(uri).netloc
    if redirects.matches(uri, LOOPBACK):
        assert urlsplit(uri).hostname == "127.0.0.1" and uri.endswith("/back?a=b")


@fuzzed(60)
@given(
    damaged(DOCUMENT, ["jwks_uri"])
    | damaged(DOCUMENT["jwks"]).map(lambda keys: DOCUMENT | {"jwks": keys})
)
def test_client_metadata(document):
    with suppress(BadClient):
        client = described_client(DOCUMENT_URL, json.dumps(document).encode(), (), 0)
        assert client.name.isprintable() and 0 < len(client.name) <= 80
        assert all(redirects.is_allowed(uri, ()) for uri in client.redirect_uris)


@fuzzed(40)
@given(spliced("192.0.2.7, 10.0.0.2", "2001:db8::1%eth0, ::ffff:10.0.0.2"))
def test_a_forwarded_address_is_an_address_and_counts_only_from_a_proxy(header):
    hops = header.split(",")
    assert ip_network(client_address("10.0.0.1", hops, ["10.0.0.0/8"])).prefixlen in (32, 64)
    assert client_address("192.0.2.1", hops, ["10.0.0.0/8"]) == "192.0.2.1"


@fuzzed(40)
@given(spliced("SECRET:read_write:work", "SECRET::work", "read+write"))
def test_static_grants_and_scopes(text):
    with suppress(Invalid):
        assert Scope.parse(text) in list(Scope)
    try:
        grant = StaticGrant.parse(text)
    except Invalid as error:
        assert "SECRET" not in str(error)
    else:
        assert f"{grant.token}{grant.vault}".isascii() and grant.vault.isprintable()


@fuzzed(40)
@given(spliced(TICKET, "5e" * 32))
def test_a_changed_ticket_never_says_anything_new(text):
    trusted = {"corp": SIGNER.public_key}
    with suppress(Invalid):
        assert len(parse_seed(text)) == 32
    with suppress(Forbidden):
        claims = verify_ticket(text, trusted, "mcp_grant", 0)
        assert claims == verify_ticket(TICKET, trusted, "mcp_grant", 0)


@fuzzed(60)
@given(
    spliced(
        SEED,
        f"otpauth://totp/a?secret={SEED}&digits=8&period=60&algorithm=SHA256",
        f"otpauth://totp/a?secret={SEED}&encoder=steam&digits=5",
        f"otpauth://hotp/a?counter=7&secret={SEED}",
    )
)
def test_an_otp_secret_that_is_taken_gives_a_code(secret):
    with suppress(Invalid):
        assert 5 <= len(generator(secret).at(1)) <= 8


@fuzzed(40)
@given(
    spliced("2026-01-31", "2026-01-31T10:00:00+02:00", "1769853600") | st.integers(), st.booleans()
)
def test_a_date_fits_the_database(given, end_of_day):
    with suppress(ToolError):
        assert abs(unix_time("since", given, end_of_day=end_of_day) or 0) < 2**40


@fuzzed(60)
@given(spliced(PROSE), st.text(max_size=20) | spliced("café 東京 server"), st.integers(1, 100))
def test_queries_and_snippets(text, query, length):
    terms = query_terms(query)
    assert all(terms) and all(terms_of(text)) and 0 <= overlap(terms, text) <= 1
    assert terms.keys() <= {term for written in query.split() for term in terms_of(written)}, (
        "a note would not find itself"
    )
    snippet = passage(text, terms, length)
    assert len(snippet) <= length + 2 and snippet.strip("…") in text


_LEGACY = {
    "memories": [
        {"id": "a", "title": "Tea", "body": "Green", "vault": "work"},
        {"id": "b", "body": "x"},
    ]
}


@fuzzed(60)
@given(damaged(_LEGACY).map(json.dumps) | spliced(json.dumps(_LEGACY["memories"])))
def test_a_legacy_file(text):
    with suppress(Invalid, Malformed, Conflict):
        for records in _by_vault(encoded(text)).values():
            assert all(record.digest and (record.title + record.body).strip() for record in records)


class _Harmless(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag not in ("script", "img", "iframe", "style", "h1")
        assert dict(attrs).keys() <= {"href", "rel", "title", "class", "start", "id", "tabindex"}
        assert dict(attrs).get("href", "http").lower().startswith(("http", "mailto:", "#"))


@fuzzed(60)
@given(
    spliced(
        '[a](https://a.test "t") ![b](https://b.test) [c](javascript:x) <https://d.test>',
        "# a\n<script>x</script>\n```js onload=x\n<img src=x>\n```\n7. b",
        "|a|b|\n|-:|-|\n|![c][d]|[e][f]|\n\n[d]: https://d.test\n[f]: data:x",
    )
)
def test_markdown_never_becomes_anything_active(text):
    _Harmless().feed(
        _render(encoded(text).decode(errors="replace"), lambda _: Destination(), False)
    )


def parts_of(value):
    if isinstance(value, dict | list):
        inner = [*value, *value.values()] if isinstance(value, dict) else value
        return max(len(value), 1) + sum(map(parts_of, inner))
    return int(isinstance(value, str))


@fuzzed(40)
@given(st.lists(values | texts, min_size=1, max_size=3))
def test_the_parts_of_json_are_counted_exactly(value):
    text, parts = json.dumps(value).encode(), parts_of(value)
    assert has_too_many_parts(text, parts - 1) and not has_too_many_parts(text, parts)
