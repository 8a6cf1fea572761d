import { expect, onTestFinished, test, vi } from "vitest";
import { SettingsManager } from "../../src/index.ts";
import { scriptedSession } from "../support/sdk.ts";

test("abortRetry gives up a summary that waits for its retry", async () => {
  const settingsManager = SettingsManager.inMemory({
    retry: { baseDelayMs: 600_000, maxAgentDelayMs: 600_000 },
    compaction: { keepRecentTokens: 1 },
  });
  const replies = ["one", "two", { failure: { kind: "transient" as const } }, "never"];
  const { session, requests } = await scriptedSession(replies, { settingsManager });
  await session.run("first");
  await session.run("second");
  session.subscribe(({ type }) => type === "summarization_retry_scheduled" && session.abortRetry());
  await expect(session.compact()).rejects.toThrow("The summary failed");
  expect(requests).toHaveLength(3);
}, 8000);

test("many sessions share one signal with no warning of a leak", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warn.mockRestore());
  const controller = new AbortController();
  const all = await Promise.all(Array.from({ length: 12 }, () => scriptedSession([() => new Promise(() => {})])));
  const runs = all.map(({ session }) => session.run("go", { signal: controller.signal }));
  await vi.waitUntil(() => all.every(({ requests }) => requests.length > 0), { timeout: 20_000 });
  controller.abort();
  expect((await Promise.all(runs)).map(({ status }) => status)).toEqual(Array(12).fill("aborted"));
  expect(warn).not.toHaveBeenCalled();
});
