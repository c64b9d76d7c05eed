// The conformance suite sends no token. This passes each request on with one, and prints its URL.
import { createServer, request } from "node:http";

const { UPSTREAM, TOKEN } = process.env;

const proxy = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${TOKEN}`];
  const options = { method: incoming.method, path: incoming.url, headers };
  const upstream = request(UPSTREAM, options, (answer) => {
    answer.pipe(outgoing.writeHead(answer.statusCode, answer.rawHeaders));
  });
  incoming.pipe(upstream.on("error", () => outgoing.destroy()));
});
proxy.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${proxy.address().port}`));
