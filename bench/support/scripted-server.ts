import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export interface ScriptedReply {
  /** Chat Completions deltas, each sent as one event. */
  deltas: readonly object[];
  /** The wait after each. */
  gapMs?: number;
  finish?: "stop" | "tool_calls";
}

export interface SentMessage {
  role: string;
  content: string | { text: string }[];
}

export interface ScriptedServer {
  url: string;
  close(): void;
}

/** A Chat Completions server on loopback. `script` is given the number of the request, from 0, and its messages. */
export async function scriptedServer(
  script: (turn: number, messages: () => SentMessage[]) => ScriptedReply,
): Promise<ScriptedServer> {
  let turn = 0;
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const { deltas, gapMs = 0, finish = "stop" } = script(turn++, () => JSON.parse(body).messages);
    const send = (chunk: object): boolean => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const delta of deltas) {
      if (response.destroyed) return;
      send({ choices: [{ index: 0, delta }] });
      if (gapMs > 0) await sleep(gapMs);
    }
    const usage = { prompt_tokens: 1000, completion_tokens: deltas.length };
    send({ choices: [{ index: 0, delta: {}, finish_reason: finish }], usage });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
