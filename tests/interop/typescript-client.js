// Signs in with a TypeScript SDK, then answers each line of its input with three parallel calls.
import { createInterface } from "node:readline";

const [sdk, url, mode] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport, UnauthorizedError } =
  sdk === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/auth.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const redirectUrl = "http://127.0.0.1:8976/callback"; // Never visited.
const kept = {};
let signIns = 0;
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  redirectToAuthorization(authorizationUrl) {
    signIns++;
    console.log(authorizationUrl.href);
  },
};

const refreshes = [];
const refused = [];
async function watchedFetch(target, init) {
  const response = await fetch(target, init);
  if (String(init?.body).includes("grant_type=refresh_token")) refreshes.push(response.status);
  if (response.status === 401 && kept.tokens) {
    // All three learn of the expiry together. SDK 1 gives up on a 401 that trails a refresh.
    await response.clone().text();
    await new Promise((resume) => {
      if (refused.push(resume) === 3) for (const each of refused.splice(0)) each();
    });
  }
  return response;
}

const newClient = () => new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const newTransport = () =>
  new StreamableHTTPClientTransport(new URL(url), { authProvider, fetch: watchedFetch });
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

const first = newTransport();
await newClient()
  .connect(first)
  .catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
const callback = new URL((await lines.next()).value).searchParams;
await first.finishAuth(sdk === "1" ? callback.get("code") : callback);

const [client, transport] = [newClient(), newTransport()];
await client.connect(transport);
await client.listTools();

for await (const line of lines) {
  const save = (n) => client.callTool({ name: "memory_save", arguments: { content: `${line} ${n}` } });
  const results = await Promise.all([1, 2, 3].map(save));
  const saved = results.filter((result) => result.structuredContent?.success).length;
  const version = transport.protocolVersion;
  console.log(JSON.stringify({ saved, signIns, version, refreshes: refreshes.splice(0) }));
}
