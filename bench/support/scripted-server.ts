import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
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

/** `turn` is the number of the request, from 0. */
export type Script = (turn: number, messages: () => SentMessage[], body: () => string) => ScriptedReply;

export interface ScriptedServer {
  url: string;
  /** Of all bodies so far, both ways. */
  bytes(): number;
  close(): void;
}

const event = (chunk: object): string => `data: ${JSON.stringify(chunk)}\n\n`;

function eventsOf({ deltas, finish = "stop" }: ScriptedReply): string[] {
  const usage = { prompt_tokens: 1000, completion_tokens: deltas.length };
  const ending = event({ choices: [{ index: 0, delta: {}, finish_reason: finish }], usage });
  return [...deltas.map((delta) => event({ choices: [{ index: 0, delta }] })), `${ending}data: [DONE]\n\n`];
}

/** A Chat Completions server on loopback. A reply with no gaps is encoded once, so that the server's time hardly counts. */
export async function scriptedServer(script: Script): Promise<ScriptedServer> {
  const encoded = new WeakMap<ScriptedReply, Buffer>();
  let [turn, bytes] = [0, 0];
  const server = createServer(async (request, response) => {
    const parts: Buffer[] | undefined = await request.toArray().catch(() => undefined);
    if (!parts) return;
    const body = (): string => Buffer.concat(parts).toString();
    const reply = script(turn++, () => JSON.parse(body()).messages, body);
    const whole = encoded.get(reply) ?? Buffer.from(eventsOf(reply).join(""));
    encoded.set(reply, whole);
    bytes += parts.reduce((sum, part) => sum + part.length, whole.length);
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (!reply.gapMs) return void response.end(whole);
    for (const [index, next] of eventsOf(reply).entries()) {
      if (index > 0) await sleep(reply.gapMs);
      if (response.destroyed) return;
      response.write(next);
    }
    response.end();
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    bytes: () => bytes,
    close: () => server.close().closeAllConnections(),
  };
}
