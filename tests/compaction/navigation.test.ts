import { expect, test } from "vitest";
import type { ScriptedReply } from "../../src/ai/testing/scripted.ts";
import { SessionManager } from "../../src/index.ts";
import { navigateTree } from "../../src/session/compaction/navigation.ts";
import { lastAssistantText, sessionStats, userMessagesForForking } from "../../src/session/stats.ts";
import { scratch } from "../support/scratch.ts";
import { bench, call, chat, reply, result, user } from "./support.ts";

function tree(replies: ScriptedReply[] = []) {
  const { cwd, root } = scratch();
  const made = bench(replies, { history: SessionManager.create(cwd, root) });
  const ids = made.add(user("ONE"), reply("1"), user("TWO"), reply([call("a", "write")], 10), result("a", "ok"));
  return {
    ...made,
    go: (index: number, options = {}) =>
      navigateTree(made.core, ids[index] ?? "nowhere", { signal: new AbortController().signal, ...options }),
    reopen() {
      made.history.close();
      return SessionManager.open(made.history.getSessionFile() ?? "");
    },
  };
}

test.each([
  [0, "ONE", 0],
  [1, undefined, 2],
  [2, "TWO", 2],
])("a move to entry %i survives a restart", async (index, editorText, length) => {
  const { go, reopen } = tree();
  expect(await go(index)).toMatchObject({ cancelled: false, editorText });
  expect(reopen().buildSessionContext().messages).toHaveLength(length);
});

test("a branch summary covers only what is left, and takes the label", async () => {
  const { go, requests, reopen } = tree([{ text: "TRIED", usage: { input: 5 } }]);
  const { summaryEntry } = await go(2, { summarize: true, label: "first try" });
  const asked = JSON.stringify(requests[0]?.messages);
  expect([asked.includes("ONE"), asked.includes("TWO")]).toEqual([false, true]);
  const history = reopen();
  expect(history.getLabel(summaryEntry?.id ?? "")).toBe("first try");
  expect(history.buildSessionContext().messages.at(-1)).toMatchObject({
    summary: expect.stringMatching(/TRIED.*a\.ts/s),
  });
  expect(sessionStats(history)).toMatchObject({
    userMessages: 2,
    toolCalls: 1,
    totalMessages: 5,
    tokens: { input: 15 },
  });
  expect(userMessagesForForking(history).map(({ text }) => text)).toEqual(["ONE", "TWO"]);
});

test("a failed or aborted summary, or an unknown entry, moves nothing", async () => {
  const { go, context } = tree([{ error: "boom" }]);
  await expect(go(1, { summarize: true })).rejects.toThrow("boom");
  expect(await go(1, { summarize: true, signal: AbortSignal.abort() })).toEqual({ cancelled: true, aborted: true });
  await expect(go(9)).rejects.toThrow("not found");
  expect(context()).toHaveLength(5);
});

test("a summary that failed still counts in the totals", async () => {
  const { add, compact, history } = bench([{ text: "half", stopReason: "length", usage: { input: 40 } }]);
  add(...chat(3));
  await expect(compact()).rejects.toThrow("cut off");
  expect(sessionStats(history).tokens.input).toBe(40);
});

test("the last text passes over a reply that was aborted before it began", () => {
  expect(lastAssistantText([reply("said"), { ...reply([]), stopReason: "aborted" }])).toBe("said");
  expect(lastAssistantText([reply("said"), reply([call("a")])])).toBeUndefined();
});
