import { expect, test } from "vitest";
import { DialogBroker } from "../../src/commands/dialogs.ts";
import { expectToMatchSchema } from "./support.ts";

const CONFIRM = { method: "confirm", title: "Delete?", message: "All of it" } as const;

function broker() {
  const sent = [];
  return { sent, dialogs: new DialogBroker((event) => sent.push(event)) };
}

test("a dialog stays open until an answer fits it", async () => {
  const { dialogs, sent } = broker();
  const choice = dialogs.open({ method: "select", title: "Which?", options: ["a", "b"] });
  const [{ id }] = dialogs.requests.list();
  expect(() => dialogs.answer({ id, value: "c" })).toThrow(/options/);
  expect([dialogs.answer({ id, value: "b" }), dialogs.answer({ id, value: "a" })]).toEqual([true, false]);
  expect(await choice).toBe("b");
  dialogs.notify({ method: "notify", message: "Done" });
  expect(sent.map((event) => event.method ?? event.type)).toEqual(["select", "extension_ui_closed", "notify"]);
  for (const event of sent) expectToMatchSchema(event);
});

test.each([
  ["a cancel", (dialogs) => dialogs.answer({ id: dialogs.requests.list()[0].id, confirmed: true, cancelled: true })],
  ["its signal", (_, controller) => controller.abort()],
  ["an abort", (dialogs) => dialogs.requests.abortAll()],
  ["the end of input", (dialogs) => dialogs.requests.disconnect()],
])("%s denies a confirmation", async (_, end) => {
  const { dialogs } = broker();
  const controller = new AbortController();
  const confirmed = dialogs.open(CONFIRM, controller.signal);
  end(dialogs, controller);
  expect([await confirmed, dialogs.requests.list()]).toEqual([false, []]);
});

test("a dialog times out, and none is sent where nobody can be asked", async () => {
  const { dialogs, sent } = broker();
  expect(await dialogs.open({ method: "input", title: "Name?", timeout: 1 })).toBeUndefined();
  dialogs.requests.disconnect();
  expect(await dialogs.open(CONFIRM)).toBe(false);
  expect(sent).toHaveLength(2);
});
