import { request } from "node:http";
import { listen, writeSplit } from "./io.mjs";

/** A proxy in front of the server, which breaks what a scenario tells it to. */
export async function network(serverUrl, { splitCharacters }) {
  const streams = new Set();
  const faults = { down: false, expired: false, loseResponse: false };
  const url = await listen((incoming, response) => {
    const { method, headers } = incoming;
    const isStream = incoming.url.includes("/events");
    if (isStream && faults.down) return response.destroy();
    if (isStream) streams.add(response);
    if (faults.expired && headers["last-event-id"]) headers["last-event-id"] = "1";
    const target = new URL(incoming.url, serverUrl);
    const outgoing = request(target, { method, headers: { ...headers, host: target.host }, agent: false });
    incoming.pipe(outgoing).on("error", () => response.destroy());
    response.on("close", () => outgoing.destroy());
    outgoing.on("response", async (answer) => {
      if (faults.loseResponse && !isStream) {
        faults.loseResponse = false;
        return response.destroy();
      }
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      try {
        for await (const chunk of answer) await (splitCharacters ? writeSplit(response, chunk) : response.write(chunk));
        response.end();
      } catch {
        response.destroy();
      }
    });
  });
  const actions = {
    cut() {
      faults.down = true;
      for (const stream of streams) stream.destroy();
    },
    restore: ({ expired = false }) => Object.assign(faults, { down: false, expired }),
    loseResponse: () => Object.assign(faults, { loseResponse: true }),
  };
  return { url, actions };
}
