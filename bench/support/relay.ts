/**
 * The least that a Node server can do with the same streams: it asks the model, and passes each delta on as an event.
 * It checks, stores and remembers nothing. Run it with `node -e`, with the model's address as the argument.
 */
export const RELAY = String.raw`
const { createServer, request } = require("node:http");
const watchers = [];
const server = createServer((incoming, response) => {
  const [, , , id, action] = incoming.resume().url.split("/");
  if (incoming.url === "/metrics") {
    const { user, system } = process.cpuUsage();
    return response.end("process_cpu_seconds_total " + (user + system) / 1e6 + "\n");
  }
  if (!id) return response.end(JSON.stringify({ id: watchers.push(undefined) - 1 }));
  if (action === "events") return (watchers[id] = response).flushHeaders();
  let count = 0;
  const frame = (event) => "id: " + ++count + "\ndata: " + JSON.stringify(event) + "\n\n";
  request(process.argv[1] + "/chat/completions", { method: "POST" }, (reply) => {
    let rest = "";
    reply.setEncoding("utf8").on("data", (chunk) => {
      const frames = (rest + chunk).split("\n\n");
      rest = frames.pop();
      const deltas = frames.flatMap((data) => (data[6] === "{" && JSON.parse(data.slice(6)).choices[0].delta.content) || []);
      const updates = deltas.map((delta) => ({ type: "message_update", assistantMessageEvent: { type: "text_delta", delta } }));
      watchers[id].write(updates.map(frame).join(""));
    });
    reply.on("end", () => watchers[id].write(frame({ type: "agent_settled" })));
  }).end("{}");
  response.end("{}");
});
server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }, () => console.log("http://127.0.0.1:" + server.address().port));
`;
