"""ES256 bearers: ours from a real sign-in, and the peers' from a key made for the run."""

import secrets
import time

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import ECKey

from bench.assistant import EMAIL, PASSWORD
from tests.support.browser import Browser

_ISSUER = "https://issuer.test"
_REDIRECT = "https://assistant.test/callback"


async def sign_in(port, target):
    async with httpx2.AsyncClient(
        base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False
    ) as http:
        metadata = {"redirect_uris": [_REDIRECT], "token_endpoint_auth_method": "none"}
        registered = (await http.post("/register", json=metadata)).raise_for_status().json()
        client = {"client_id": registered["client_id"], "redirect_uri": _REDIRECT}
        verifier = secrets.token_urlsafe(48)
        asking = client | {
            "response_type": "code",
            "code_challenge": create_s256_code_challenge(verifier),
            "code_challenge_method": "S256",
        }
        callback = await Browser(http).authorize(
            httpx2.URL("/authorize", params=asking), email=EMAIL, password=PASSWORD, target=target
        )
        code = httpx2.URL(callback).params["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        issued = await http.post("/token", data=client | form)
        return issued.raise_for_status().json()["access_token"]


def for_a_peer():
    """A token, and the variables with which a peer verifies it."""
    key = ECKey.generate_key("P-256")
    claims = {"iss": _ISSUER, "aud": _ISSUER, "sub": "owner", "exp": int(time.time()) + 86_400}
    variables = {"ISSUER": _ISSUER, "PUBLIC_KEY": key.as_pem(private=False).decode()}
    return jwt.encode({"alg": "ES256"}, claims, key), variables
