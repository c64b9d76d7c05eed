// The TypeScript SDK on bare node:http: stateless, with JSON replies and an ES256 bearer.
// It echoes, or with UPSTREAM it forwards.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { importSPKI, jwtVerify } from "jose";
import { z } from "zod";

const { PORT, PUBLIC_KEY, ISSUER, UPSTREAM, UPSTREAM_SECRET } = process.env;
const key = await importSPKI(PUBLIC_KEY, "ES256");
const claims = { issuer: ISSUER, audience: ISSUER, algorithms: ["ES256"] };
const inputSchema = z.object({ query: z.string() });

const echo = ({ query }) => ({ content: [{ type: "text", text: query }] });

async function forward(args) {
  const response = await fetch(`${UPSTREAM}/agentmemory/mcp/call`, {
    method: "POST",
    headers: { authorization: `Bearer ${UPSTREAM_SECRET}`, "content-type": "application/json" },
    body: JSON.stringify({ name: "memory_recall", arguments: args }),
  });
  return response.json();
}

function build() {
  const server = new McpServer({ name: "peer", version: "1" });
  if (UPSTREAM) server.registerTool("memory_recall", { inputSchema }, forward);
  else server.registerTool("echo", { inputSchema }, echo);
  return server;
}

const modern = toNodeHandler(createMcpHandler(build, { responseMode: "json", legacy: "reject" }));

// The handler's own fallback for this era would answer with an event stream.
async function handshake(request, response, body) {
  const options = { sessionIdGenerator: undefined, enableJsonResponse: true };
  const transport = new NodeStreamableHTTPServerTransport(options);
  await build().connect(transport);
  await transport.handleRequest(request, response, body);
}

createServer(async (request, response) => {
  let body;
  try {
    await jwtVerify(request.headers.authorization.slice("Bearer ".length), key, claims);
    body = await json(request);
  } catch {
    return response.writeHead(401).end();
  }
  const serve = request.headers["mcp-protocol-version"] === "2026-07-28" ? modern : handshake;
  await serve(request, response, body);
}).listen(PORT, "127.0.0.1");
