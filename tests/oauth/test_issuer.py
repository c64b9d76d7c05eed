import pytest

from tests.support.site import DELETE, ORIGIN, READ, WRITE


@pytest.mark.parametrize("suffix", ["", "/mcp"])
async def test_server_metadata_advertises_what_every_client_needs(shared_site, suffix):
    response = await shared_site.http.get(f"/.well-known/oauth-authorization-server{suffix}")
    expected = {
        "issuer": ORIGIN,
        "authorization_endpoint": f"{ORIGIN}/authorize",
        "token_endpoint": f"{ORIGIN}/token",
        "registration_endpoint": f"{ORIGIN}/register",
        "revocation_endpoint": f"{ORIGIN}/revoke",
        "jwks_uri": f"{ORIGIN}/jwks",
        "scopes_supported": [READ, WRITE, DELETE, "offline_access"],
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": [
            "none",
            "client_secret_basic",
            "client_secret_post",
            "private_key_jwt",
        ],
        "token_endpoint_auth_signing_alg_values_supported": ["RS256", "PS256", "ES256"],
        "client_id_metadata_document_supported": True,
        "authorization_response_iss_parameter_supported": True,
    }
    assert {name: response.json().get(name) for name in expected} == expected


@pytest.mark.parametrize("suffix", ["", "/mcp"])
async def test_resource_metadata_describes_mcp_whatever_the_host(shared_site, suffix):
    response = await shared_site.http.get(
        f"/.well-known/oauth-protected-resource{suffix}", headers={"host": "other.test"}
    )
    assert response.json() == {
        "resource": f"{ORIGIN}/mcp",
        "resource_name": "Memories",
        "authorization_servers": [ORIGIN],
        "scopes_supported": [READ, WRITE, DELETE],
        "bearer_methods_supported": ["header"],
    }


@pytest.mark.parametrize(
    "name", ["", "openid-configuration", "openid-configuration/mcp", "oauth-protected-resource/x"]
)
async def test_other_well_known_paths_are_a_json_404(shared_site, name):
    response = await shared_site.http.get(f"/.well-known/{name}")
    assert (response.status_code, response.json()["error"]) == (404, "not_found")


async def test_the_issuer_is_the_normalised_bare_origin(make_site):
    site = await make_site(PUBLIC_URL="HTTPS://Memories.Test:443/")
    assert (await site.http.get("/.well-known/oauth-authorization-server")).json()[
        "issuer"
    ] == ORIGIN
