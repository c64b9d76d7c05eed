// The shape of AgentMemory's two routes, with no work behind them: a call returns its query.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const tools = [{ name: "memory_recall", inputSchema: { type: "object" } }];

createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const call = request.method === "POST" && (await json(request).catch(() => null));
  const reply = call ? { content: [{ type: "text", text: call.arguments.query }] } : { tools };
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify(reply));
}).listen(process.env.PORT, "127.0.0.1");
