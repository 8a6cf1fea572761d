import { json } from "node:stream/consumers";
import { listen } from "./io.mjs";

/** A Chat Completions server that gives `replies` in turn. */
export async function mockModel(replies) {
  const requests = [];
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const url = await listen(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (!body) return;
    const turn = requests.push(body);
    const reply = replies[turn - 1] ?? { error: `The scenario has no reply ${turn}` };
    const {
      deltas = [],
      held,
      later = [],
      call,
      args,
      error,
    } = typeof reply === "string" ? { deltas: [reply] } : reply;
    if (error) return response.writeHead(400).end(JSON.stringify({ error: { message: error } }));

    const send = (delta, finish_reason, usage) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const content of deltas) send({ content });
    if (held) await released;
    for (const content of later) send({ content });
    if (call)
      send({
        tool_calls: [{ index: 0, id: `call_${turn}`, function: { name: call, arguments: JSON.stringify(args) } }],
      });
    send({}, call ? "tool_calls" : "stop", { prompt_tokens: 100, completion_tokens: 10 });
    response.end("data: [DONE]\n\n");
  });
  return { url: `${url}/v1`, requests, release };
}
