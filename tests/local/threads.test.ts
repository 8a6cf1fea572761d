import { availableParallelism } from "node:os";
import { expect, test } from "vitest";
import { spareThreads, threadLimit } from "../../src/models/local/threads.ts";

test.each([
  ["an idle machine", 2, 2, 2],
  ["a little else going on", 1.8, 2, 2],
  ["one core taken by another program", 1.33, 2, 1],
  ["every core taken", 0.4, 2, 1],
  ["more idle cores than physical ones", 15.5, 8, 8],
])("threads with %s", (_, spareCores, limit, threads) => {
  const before = { time: 1000, available: 7000 };
  expect(spareThreads(before, { time: 1500, available: 7000 + 500 * spareCores }, limit)).toBe(threads);
});

test("a container's quota limits the threads", () => {
  expect(threadLimit(64, "150000 100000\n")).toBe(1);
  expect(threadLimit(64, "50000 100000\n")).toBe(1);
  expect(threadLimit(1024, "max 100000\n")).toBe(availableParallelism());
});
