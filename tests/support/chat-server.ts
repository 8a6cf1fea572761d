import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import type { Loose } from "../../src/base/loose.ts";

export interface ChatRequest {
  path: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: Loose;
  /** The client's port, which tells one connection from another. */
  port: number | undefined;
  at: number;
}

export interface ChatAnswer {
  thinking?: string;
  text?: string;
  /** Arguments given as a string are sent as they are. */
  toolCalls?: { name: string; arguments?: object | string; id?: string }[];
  finish?: string;
  usage?: object;
  /** The whole body, in place of the fields above. The parts of a list are sent one by one. */
  raw?: string | (string | Uint8Array)[];
  /** Sends the content, and then neither finishes nor closes. */
  hang?: boolean;
  /** An HTTP error. `error` is its message, or the whole error object. */
  status?: number;
  error?: string | object;
  headers?: Record<string, string>;
  /** Nothing is sent before this settles: see `gate`. */
  until?: Promise<unknown>;
  /** Takes over the response. */
  handle?: (response: ServerResponse) => unknown;
}

type FixedReply = string | ChatAnswer;
export type ChatReply = FixedReply | ((request: ChatRequest) => FixedReply | Promise<FixedReply>);

export const event = (data: unknown) => `data: ${JSON.stringify(data)}\n\n`;
export const frame = (delta: object, finish: string | null = null) =>
  event({ id: "chat-1", choices: [{ index: 0, delta, finish_reason: finish }] });
export const ending = (finish = "stop", usage: object = { prompt_tokens: 100, completion_tokens: 10 }) =>
  `${frame({}, finish)}${event({ choices: [], usage })}data: [DONE]\n\n`;
export const toolCall = (name: string, args: object | string = {}): ChatAnswer => ({
  toolCalls: [{ name, arguments: args }],
});

/** Holds a reply back: pass `until: held.opened`, and call `held.open()`. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const never = () => new Promise<never>(() => {});

/** A reply that stops after `first`, until `open` is called. Each half is text, or a list of deltas. */
export function inTwoHalves(first: string | object[], rest: string | object[]) {
  const { open, opened } = gate();
  const frames = (half) =>
    (typeof half === "string" ? [{ content: half }] : half).map((delta) => frame(delta)).join("");
  const reply: ChatAnswer = {
    async handle(response) {
      response.writeHead(200, { "content-type": "text/event-stream" }).write(frames(first));
      await opened;
      response.end(frames(rest) + ending());
    },
  };
  return { open, reply };
}

/** A Chat Completions server on loopback that lasts for one test. Past the end of `replies` it answers 400. */
export async function chatServer(replies: ChatReply[]) {
  const requests: ChatRequest[] = [];
  const server = createServer(async (incoming, response) => {
    const parts = await incoming.toArray().catch(() => undefined);
    if (!parts) return;
    const text = Buffer.concat(parts).toString();
    const { url: path = "", headers, socket } = incoming;
    const request = {
      path,
      headers,
      text,
      body: JSON.parse(text || "null"),
      port: socket.remotePort,
      at: performance.now(),
    };
    const turn = requests.push(request);
    server.emit("recorded");
    const next = replies[turn - 1] ?? { status: 400, error: `The test's script has no reply ${turn}` };
    const answer = typeof next === "function" ? await next(request) : next;
    await send(response, typeof answer === "string" ? { text: answer } : answer, turn);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    /** Waits until this many requests have come. */
    async received(count = 1) {
      while (requests.length < count) await once(server, "recorded");
    },
  };
}

async function send(response: ServerResponse, answer: ChatAnswer, turn: number) {
  await answer.until;
  if (answer.handle) return answer.handle(response);
  const { status = 200, error = "failed", headers, raw, hang } = answer;
  response.writeHead(status, { "content-type": status === 200 ? "text/event-stream" : "application/json", ...headers });
  const body =
    raw ??
    (status === 200
      ? render(answer, turn)
      : JSON.stringify({ error: typeof error === "string" ? { message: error } : error }));
  if (typeof body === "string") return hang ? response.write(body) : response.end(body);
  for (const part of body) await new Promise((sent) => response.write(part, () => setImmediate(sent)));
  if (!hang) response.end();
}

function render({ thinking, text, toolCalls = [], finish, usage, hang }: ChatAnswer, turn: number) {
  const frames = [frame({ role: "assistant" })];
  if (thinking) frames.push(frame({ reasoning_content: thinking }));
  if (text) frames.push(frame({ content: text }));
  toolCalls.forEach(({ name, arguments: args = {}, id }, index) => {
    const json = typeof args === "string" ? args : JSON.stringify(args);
    frames.push(
      frame({ tool_calls: [{ index, id: id ?? `call_${turn}_${index}`, type: "function", function: { name } }] }),
    );
    frames.push(frame({ tool_calls: [{ index, function: { arguments: json } }] }));
  });
  if (!hang) frames.push(ending(finish ?? (toolCalls.length > 0 ? "tool_calls" : "stop"), usage));
  return frames.join("");
}
