import { expect, test } from "vitest";
import { chatServer, toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { serve } from "../support/server.ts";

test("over HTTP, a yes for the session outlasts a restart, and does not pass to a fork", async () => {
  const write = (path) => toolCall("write", { path, content: "yes" });
  const w = await world([write("a"), "one", write("b"), "two", write("c"), "three"]);
  const answered = async (server, id, answer) => {
    const running = server.run(id, "go");
    const dialog = await eventually(async () => (await server.command(id, { type: "get_dialogs" })).data.dialogs[0]);
    expect(dialog.approval).toMatchObject({ toolName: "write", diff: expect.stringContaining("+yes") });
    await server.command(id, { type: "extension_ui_response", id: dialog.id, ...answer });
    return running;
  };
  const first = await serve(w, "--ask", "write");
  const id = await first.create();
  expect((await answered(first, id, { confirmed: true, scope: "session" })).denials).toEqual([]);
  first.child.kill("SIGKILL");
  await first.done;

  const second = await serve(w, "--ask", "write");
  expect(await second.run(id, "go")).toMatchObject({ text: "two", denials: [] });
  const fork = (await second.command(id, { type: "clone" })).data.sessionId;
  const { denials } = await answered(second, fork, { confirmed: false, reason: "Not now." });
  expect(denials).toMatchObject([
    { toolName: "write", args: { path: "c" }, reason: expect.stringContaining("Not now.") },
  ]);
});

test("a restarted server keeps a session's deny rules, and does not send it to another address unasked", async () => {
  const w = await world([toolCall("write", { path: "a", content: "" }), "usual", "again"]);
  const own = await chatServer(["one"]);
  const model = ["--provider", "mock", "--model", "wren-1"];
  const first = await serve(w, ...model, "--base-url", own.url, "--deny", "write");
  const id = await first.create();
  await first.run(id, "go");
  await first.stop();

  const second = await serve(w, ...model);
  expect(await second.command(id, { type: "prompt", message: "go" })).toMatchObject({ success: false });
  expect(w.requests).toEqual([]);
  await second.command(id, { type: "set_model", provider: "mock", modelId: "wren-1" });
  expect(await second.run(id, "go")).toMatchObject({ text: "usual", denials: [{ toolName: "write" }] });
  await second.stop();
  expect(await (await serve(w)).run(id, "go")).toMatchObject({ text: "again" });
});
