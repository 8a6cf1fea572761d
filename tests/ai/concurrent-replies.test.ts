import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { contentText, streamSimple } from "../../src/ai.ts";
import { chatServer, ending, frame, gate } from "../support/chat-server.ts";
import { hello, modelAt } from "./fixtures.ts";

const WORDS = Array.from({ length: 60 }, (_, at) => `word${at} `);

/** Sends a word at a time, once `count` requests have come. */
async function trickling(count: number, end: (response: ServerResponse) => void) {
  const responses: ServerResponse[] = [];
  const closed = gate();
  const handle = async (response: ServerResponse) => {
    response.on("close", closed.open);
    if (responses.push(response) < count) return;
    for (const word of WORDS) {
      for (const each of responses) each.write(frame({ content: word }));
      await sleep(3);
    }
    responses.forEach(end);
  };
  const { url } = await chatServer(Array(count).fill({ handle }));
  return { model: modelAt(url), closed: closed.opened };
}

async function read(stream, onDelta = async () => {}) {
  let streamed = "";
  for await (const event of stream) {
    if (event.type !== "text_delta") continue;
    streamed += event.delta;
    await onDelta();
  }
  const { content, stopReason } = await stream.result();
  return { streamed, stored: contentText(content), stopReason };
}

const whole = (stopReason: string) => ({ streamed: WORDS.join(""), stored: WORDS.join(""), stopReason });
const hangUp = (last: string) => (response: ServerResponse) => response.write(last, () => response.destroy());

const ENDINGS = [
  ["ends them", (response: ServerResponse) => response.end(ending()), "stop"],
  ["hangs up after the last event", hangUp(ending()), "stop"],
  ["hangs up before the last event", hangUp(": bye\n\n"), "error"],
] as const;

test.each(ENDINGS)("50 replies at once keep every word when the server %s", async (_, end, stopReason) => {
  const { model } = await trickling(50, end);
  const replies = await Promise.all(Array.from({ length: 50 }, () => read(streamSimple(model, hello))));
  expect(replies).toEqual(Array(50).fill(whole(stopReason)));
});

test.each(ENDINGS.slice(1))("a slow reader gets every word when the server %s", async (_, end, stopReason) => {
  const { model, closed } = await trickling(1, end);
  const noticed = closed.then(() => sleep(50));
  expect(await read(streamSimple(model, hello), () => noticed)).toEqual(whole(stopReason));
});

test("an abort ends one reply of many, and no other", async () => {
  const { model } = await trickling(50, (response) => response.end(ending()));
  const controller = new AbortController();
  let deltas = 0;
  const [aborted, ...others] = await Promise.all([
    read(streamSimple(model, hello, { signal: controller.signal }), async () => {
      if (++deltas === 30) controller.abort();
    }),
    ...Array.from({ length: 49 }, () => read(streamSimple(model, hello))),
  ]);
  expect(aborted.stopReason).toBe("aborted");
  expect(others).toEqual(Array(49).fill(whole("stop")));
});
