import { expect, test, vi } from "vitest";
import { createScriptedModel } from "../../src/ai/testing/scripted.ts";
import { findCutPoint, generateBranchSummary, generateSummary } from "../../src/session/compaction/index.ts";
import { bench, call, filler, reply, result, user } from "./support.ts";

function entries() {
  const { add, history } = bench([]);
  add(user("ONE"), reply("1"), user("TWO"), reply([call("a")]), result("a", filler("x", 100)));
  return history.getEntries();
}

test("findCutPoint never cuts at a result, and tells when it splits a turn", () => {
  expect(findCutPoint(entries(), 0, 5, 1)).toEqual({ firstKeptEntryIndex: 3, turnStartIndex: 2, isSplitTurn: true });
  expect(findCutPoint(entries(), 2, 5, 999)).toEqual({
    firstKeptEntryIndex: 2,
    turnStartIndex: -1,
    isSplitTurn: false,
  });
});

test("generateSummary uses the caller's model, key and earlier summary", async () => {
  const { model, stream, requests } = createScriptedModel(["S"]);
  const summary = await generateSummary([user("NEW")], model, 0, "key", {}, undefined, "", "OLD", "low", stream);
  expect(summary).toBe("S");
  expect(requests[0]?.options).toMatchObject({ apiKey: "key", reasoning: "low" });
  expect(JSON.stringify(requests[0]?.messages)).toMatch(/OLD.*\[User\]: NEW/);
});

test("generateBranchSummary retries when told to, and returns a failure", async () => {
  const { model, stream: streamFn } = createScriptedModel([{ failure: { kind: "transient" } }, "S", { error: "boom" }]);
  const callbacks = { onRetryFinished: vi.fn() };
  const options = { model, streamFn, callbacks, retry: { enabled: true, maxRetries: 1, baseDelayMs: 1 } };
  expect(await generateBranchSummary(entries(), options)).toMatchObject({ readFiles: ["a.ts"] });
  expect(callbacks.onRetryFinished).toHaveBeenCalledWith(true, 1, undefined);
  expect((await generateBranchSummary(entries(), options)).error).toContain("boom");
});
