"""FastMCP on uvloop and httptools: stateless, with JSON replies and an ES256 bearer."""

import os

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import JWTVerifier

issuer, key = os.environ["ISSUER"], os.environ["PUBLIC_KEY"]
verifier = JWTVerifier(public_key=key, issuer=issuer, audience=issuer, algorithm="ES256")
server = FastMCP("peer", auth=verifier)


@server.tool(output_schema=None)
async def echo(query: str) -> str:
    return query


app = server.http_app(stateless_http=True, json_response=True)
uvicorn.run(app, port=int(os.environ["PORT"]), log_level="warning")
