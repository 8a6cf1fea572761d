import { join } from "node:path";
import { setImmediate as later } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import * as sdk from "../../src/index.ts";
import { ROOT } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedRuntime } from "../support/sdk.ts";

/** A runtime whose sessions are in a store that writes only when it is flushed, and later. */
async function hosted(replies) {
  const files = scratch();
  const remote = { sessions: new Map<string, unknown[]>(), refuses: /^$/ };
  const startSession = (header, entries): sdk.HistoryStore => {
    const queue = [...entries];
    return {
      header,
      persistent: true,
      startSession,
      load: () => entries,
      append: (entry) => void queue.push(entry),
      async flush() {
        await later();
        if (remote.refuses.test(JSON.stringify(queue))) throw new Error("The database is down.");
        remote.sessions.set(header.id, [...(remote.sessions.get(header.id) ?? []), ...queue.splice(0)]);
      },
    };
  };
  const { modelRuntime, model } = scriptedRuntime(replies);
  const factory = async ({ cwd, agentDir, sessionManager }) => {
    const services = await sdk.createAgentSessionServices({ cwd, agentDir, modelRuntime });
    const made = await sdk.createAgentSessionFromServices({ services, sessionManager, model });
    return { ...made, services, diagnostics: [] };
  };
  const sessionManager = sdk.SessionManager.fromStore(
    startSession(sdk.SessionManager.inMemory(files.cwd).getHeader(), []),
  );
  const runtime = await sdk.createAgentSessionRuntime(factory, { ...files, sessionManager });
  const stored = ({ sessionId } = runtime.session) => JSON.stringify(remote.sessions.get(sessionId));
  return { ...files, runtime, remote, stored };
}

test("what was set outside a run, a fork and an import all reach the host's store", async () => {
  const { runtime, stored, cwd } = await hosted(["Hello."]);
  const first = runtime.session;
  await first.prompt("Hi.");
  first.setSessionName("before the fork");
  await runtime.fork(first.sessionManager.getLeafId(), { position: "at" });
  expect([stored(first), stored()]).toEqual(Array(2).fill(expect.stringContaining("before the fork")));
  await runtime.importFromJsonl(join(ROOT, "tests/fixtures/sessions/v3.jsonl"), cwd);
  expect(stored()).toContain("Which port?");
  runtime.session.setSessionName("before the end");
  await runtime.dispose();
  expect(stored()).toContain("before the end");
});

test("a store that fails stops the run before its tool, keeps the session in place, and is reported at the end", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockReturnValue();
  onTestFinished(() => warn.mockRestore());
  const { runtime, remote, read } = await hosted([calling("write", { path: "made", content: "" })]);
  remote.refuses = /"toolCall"/;
  expect(await runtime.session.run("Go.")).toMatchObject({ status: "failed", error: "The database is down." });
  expect(() => read("made")).toThrow("ENOENT");
  await expect(runtime.newSession()).rejects.toThrow("is down");
  await runtime.dispose();
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("not stored"), "PinionWarning");
});
