"""The official SDK's client, which is told nothing but the /mcp URL."""

import httpx2
from mcp import Client
from mcp.client.oauth import InMemoryOAuthStore, OAuthApp

from tests.support.browser import Browser

MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
# Never visited: the browser stops at the redirect.
REDIRECT_URI = "http://127.0.0.1:8976/{issuer_hash}/callback"


class Assistant:
    """Its owner signs in and consents whenever the SDK asks. Its tokens outlive a session."""

    def __init__(self, server, *, name="Test assistant", document_url=None, **consent):
        self._server, self._consent = server, consent
        self.callbacks, self.cookies = [], []
        app = OAuthApp(
            name,
            store=InMemoryOAuthStore(),
            redirect_uri=REDIRECT_URI,
            client_metadata_url=document_url,
            authorization_handler=self._authorize,
        )
        self.auth = app.auth(f"{server.url}/mcp", user_id="owner")

    def session(self, era=MODERN):
        mode = "auto" if era == MODERN else "legacy"
        return Client(self.auth.server_url, auth=self.auth, mode=mode)

    async def _authorize(self, auth, challenge):
        request = await auth.start_authorization(challenge)
        async with httpx2.AsyncClient(base_url=self._server.url, trust_env=False) as http:
            callback = await Browser(http).authorize(
                request.url,
                email=self._server.email,
                password=self._server.password,
                **self._consent,
            )
            self.cookies += [cookie.value for cookie in http.cookies.jar]
        self.callbacks.append(str(callback))
        await auth.finish_authorization(str(callback))


def text_of(result):
    return "".join(part.text for part in result.content)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, text_of(result)
    return result


async def recall(client, query, **arguments):
    found = await call(client, "memory_recall", query=query, **arguments)
    return found.structured_content["results"]
