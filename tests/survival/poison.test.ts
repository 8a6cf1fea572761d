// Input that a provider refuses stays in the session. It must not fail, or weigh on, all that comes after it.
import { expect, test } from "vitest";
import { type ChatRequest, toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { PIXEL } from "../support/samples.ts";

const refusingImages = ({ text }: ChatRequest) =>
  text.includes(PIXEL) ? { status: 400, error: "Could not process image" } : "ok";

test("an image from a tool that the provider refuses becomes a note, and the run goes on", async () => {
  const w = await world([toolCall("read", { path: "dot.png" }), ...Array(3).fill(refusingImages)]);
  w.write("dot.png", Buffer.from(PIXEL, "base64"));
  expect(await w.run("-p", "look")).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect((await w.run("-c", "-p", "more")).code).toBe(0);
  expect(w.requests[3].text).toContain("the provider refused it");
  expect(w.read(w.sessionFiles()[0])).toContain(PIXEL);
});

test("a prompt whose own image is refused fails, and the next prompt works", async () => {
  const w = await world(Array(3).fill(refusingImages));
  w.write("dot.png", Buffer.from(PIXEL, "base64"));
  expect(await w.run("-p", "@dot.png", "FIRST")).toMatchObject({ code: 1, stdout: "" });
  expect(w.requests).toHaveLength(1);
  expect((await w.run("-c", "-p", "SECOND")).stdout).toBe("ok\n");
  expect(w.requests[2].text).toMatch(/FIRST.*refused it.*SECOND/);
});

test("an image that a model has seen stays, whatever a later refusal says", async () => {
  const w = await world([toolCall("read", { path: "dot.png" }), "seen", refusingImages]);
  w.write("dot.png", Buffer.from(PIXEL, "base64"));
  await w.run("-p", "look");
  expect([(await w.run("-c", "-p", "more")).code, w.requests.length]).toEqual([1, 3]);
});

test("a prompt that is far larger than the window is not summarised whole for the next one", async () => {
  const overflow = { status: 400, error: { code: "context_length_exceeded" } };
  const w = await world(
    Array(9).fill(({ text }: ChatRequest) => (text.length > 32_000 ? overflow : "ok")),
    { contextWindow: 8000 },
  );
  expect((await w.pipe(`START ${"log ".repeat(500_000)} END`, "-p")).code).toBe(1);
  expect((await w.run("-c", "-p", "never mind")).stdout).toBe("ok\n");
  const summaries = w.requests.filter(({ body }) => !body.tools);
  expect(summaries.map(({ text }) => text)).toEqual([expect.stringMatching(/START.*left out.*END/)]);
});
