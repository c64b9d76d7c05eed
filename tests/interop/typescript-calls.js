// Makes the call on each line of its input with a TypeScript SDK, which checks every reply against
// the tool's output schema.
import { createInterface } from "node:readline";

const [sdk, url, mode] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  sdk === "1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const requestInit = { headers: { authorization: `Bearer ${process.env.TOKEN}` } };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
const { tools } = await client.listTools();
console.log(JSON.stringify({ declared: tools.filter((t) => t.outputSchema).map((t) => t.name) }));

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify({ result: await client.callTool(JSON.parse(line)) }));
}
