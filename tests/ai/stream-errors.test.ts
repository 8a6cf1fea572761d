import { expect, test } from "vitest";
import { event, frame } from "../support/chat-server.ts";
import { answerTo } from "./fixtures.ts";

const error = { code: 400, message: "the request exceeds the available context size" };
const DONE = "data: [DONE]\n\n";

test.each(
  Object.entries({
    "in a field of its own": `error: ${JSON.stringify(error)}\n\n`,
    "outside any event": `${JSON.stringify({ error }, null, 1)}\n\n`,
    "marked by its object": event({ object: "error", ...error }),
    "marked by its type": event({ type: "error", ...error }),
    "in MiniMax's status": event({ choices: null, base_resp: { status_code: 2013, status_msg: error.message } }),
  }),
)("an error %s fails the reply, though the stream then ends as usual", async (_name, raw) => {
  const reply = await answerTo({ raw: frame({ content: "Half of" }) + raw + DONE });
  expect(reply).toMatchObject({ failure: { kind: "overflow" }, errorMessage: expect.stringContaining(error.message) });
});

test.each([
  [1008, "insufficient balance", "quota"],
  [1004, "not authorized", "auth"],
])("MiniMax's status %i in place of a stream is classed", async (status_code, status_msg, kind) => {
  const reply = await answerTo({ raw: JSON.stringify({ choices: null, base_resp: { status_code, status_msg } }) });
  expect(reply.failure?.kind).toBe(kind);
});

test("a status of zero is no error", async () => {
  const raw = frame({ content: "ok" }, "stop") + event({ base_resp: { status_code: 0, status_msg: "" } }) + DONE;
  expect((await answerTo({ raw })).stopReason).toBe("stop");
});
