import { once } from "node:events";
import { get } from "node:http";
import { expect, test } from "vitest";
import { inTwoHalves, toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { serve, settled, streamedText } from "../support/server.ts";

const prompt = { type: "prompt", message: "go" };

test("watchers get the same events, a run outlives them, and any event can be resumed from", async () => {
  const { open, reply } = inTwoHalves("one\u2028\n", "two");
  const server = await serve(await world([reply]));
  const id = await server.create();
  const [staying, leaving] = [await server.watch(id), await server.watch(id)];
  const accepted = await server.request(`/v1/sessions/${id}/commands`, { body: prompt });
  await leaving.until(() => streamedText(leaving.events));
  leaving.leave();
  open();
  await staying.until(settled);
  const { events } = staying;
  const start = Number(accepted.headers.get("pinion-event-id"));
  expect(streamedText(events)).toBe("one\u2028\ntwo");
  expect(events.map(({ eventId }) => eventId)).toEqual(events.map((_, at) => start + 1 + at));
  expect(leaving.events).toEqual(events.slice(0, leaving.events.length));
  for (const at of events.keys()) {
    const resumed = await server.watch(id, { after: start + at });
    await resumed.until(settled);
    expect(resumed.events).toEqual(events.slice(at));
  }
});

test("a snapshot in mid-answer, with the events after it, gives the whole answer once", async () => {
  const { open, reply } = inTwoHalves("first ", "second");
  const server = await serve(await world([reply, "more"]));
  const id = await server.create();
  const early = await server.watch(id);
  await server.command(id, prompt);
  await early.until(() => streamedText(early.events));
  await server.command(id, { type: "follow_up", message: "later" });
  const late = await server.watch(id, { snapshot: true });
  open();
  await late.until(settled);
  const [snapshot] = late.events;
  expect(snapshot).toMatchObject({ reason: "requested", state: { isStreaming: true }, followUp: ["later"] });
  expect(snapshot.messages.at(-1).role).toBe("user");
  expect(snapshot.partial.content[0].text + streamedText(late.events)).toBe("first secondmore");
});

test("an id that is unknown, or from before a restart, gets a snapshot with the last run", async () => {
  const w = await world(["kept"]);
  let server = await serve(w);
  const id = await server.create();
  const stream = await server.watch(id);
  await server.command(id, prompt);
  const { eventId, result } = await stream.until(settled);
  await server.stop("SIGTERM");
  server = await serve(w);
  for (const after of [eventId - 1, "junk", 2 ** 53 - 1]) {
    const first = await (await server.watch(id, { after })).until(Boolean);
    expect(first).toMatchObject({ type: "snapshot", reason: "expired", lastRun: { eventId, result } });
    expect(first.eventId).toBeGreaterThan(eventId);
  }
});

test("a late client is sent the open dialog, and can answer it", async () => {
  const w = await world([toolCall("write", { path: "a.txt", content: "yes" }), "done"]);
  const server = await serve(w, "--ask", "write");
  const id = await server.create();
  const running = server.run(id, "go");
  await eventually(async () => (await server.command(id, { type: "get_dialogs" })).data.dialogs.length);
  const dialog = await (await server.watch(id)).until(Boolean);
  const answer = await server.command(id, { type: "extension_ui_response", id: dialog.id, confirmed: true });
  expect(answer.data).toEqual({ open: true });
  expect((await running).text).toBe("done");
  expect(w.read("a.txt")).toBe("yes");
});

test("a stream that is cut before the open dialog gets it on resuming, and one that saw it does not", async () => {
  const w = await world([toolCall("write", { path: "a.txt", content: "yes" })]);
  const server = await serve(w, "--ask", "write");
  const id = await server.create();
  const early = await server.watch(id);
  await server.command(id, { type: "prompt", message: "go" });
  const dialog = await early.until(({ method }) => method === "confirm");
  const rename = (name) => server.command(id, { type: "set_session_name", name });
  await rename("one");
  const cut = await server.request(`/v1/sessions/${id}/events?snapshot=true`);
  await cut.body.cancel();
  await rename("two");

  const resume = async (after) => {
    const stream = await server.watch(id, { after });
    await stream.until(({ name }) => name === "two");
    return stream.events.map(({ id, name }) => id ?? name);
  };
  expect(await resume(cut.headers.get("pinion-event-id"))).toEqual([dialog.id, "two"]);
  expect(await resume(dialog.eventId)).toEqual(["one", "two"]);
});

test("a late client is sent the statuses, widgets and title that still stand", async () => {
  const w = await world();
  const extension = w.write(
    "shows.ts",
    `export default (pi) => pi.on("session_start", (_, { ui }) => {
      ui.setStatus("a", "old"); ui.setStatus("a", "new"); ui.setStatus("b", "gone"); ui.setStatus("b", undefined);
      ui.setWidget("a", ["line"]); ui.notify("passing"); ui.setTitle("Title"); });`,
  );
  const server = await serve(w, "-e", extension);
  const id = await server.create();
  await server.command(id, { type: "get_state" });
  const late = await server.watch(id, { snapshot: true });
  await late.until(({ title }) => title);
  expect(late.events).toMatchObject([
    { type: "snapshot" },
    { statusText: "new" },
    { widgetLines: ["line"] },
    { title: "Title" },
  ]);
});

test("a client that connects after its prompt's answer still sees the whole run", async () => {
  const server = await serve(await world(["hello"]));
  const id = await server.create();
  const answer = await server.request(`/v1/sessions/${id}/runs`, { body: { message: "go" } });
  const late = await server.watch(id, { after: answer.headers.get("pinion-event-id") });
  await late.until(settled);
  expect([late.events[0].type, streamedText(late.events)]).toEqual(["agent_start", "hello"]);
});

test.each([{}, { origin: "https://app.test" }])(
  "a client that does not read is dropped, and then finds its place too old: %o",
  async (from) => {
    const w = await world();
    const extension = w.write(
      "loud.ts",
      `export default (pi) => pi.registerCommand("loud", { handler: async (_, ctx) => {
      for (let n = 0; n < 60; n++) { ctx.ui.notify("x".repeat(2 ** 20)); await new Promise(setImmediate); } } });`,
    );
    const server = await serve(w, "-e", extension, "--cors", "https://app.test");
    const id = await server.create();
    const headers = { authorization: `Bearer ${server.token}`, ...from };
    const [stalled] = await once(get(`${server.url}/v1/sessions/${id}/events`, { headers }), "response");
    stalled.on("error", () => {});
    await server.run(id, "/loud");
    expect([await server.metric("pinion_watchers_dropped_total"), await server.metric("pinion_watchers")]).toEqual([
      1, 0,
    ]);
    const resumed = await server.watch(id, { after: stalled.headers["pinion-event-id"] });
    expect(await resumed.until(Boolean)).toMatchObject({ type: "snapshot", reason: "expired" });
    await new Promise((closed) => stalled.on("close", closed).resume());
    expect(server.output.stderr).toBe("");
  },
);
