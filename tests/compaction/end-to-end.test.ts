import { expect, onTestFinished, test } from "vitest";
import type { Loose } from "../../src/base/loose.ts";
import { createAgentSession, SessionManager } from "../../src/index.ts";
import { type ChatAnswer, type ChatRequest, toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";
import { filler } from "./support.ts";

const WINDOW = 8000;
const PROMPT = "Read the notes <all> of them,\n  and keep  THIS exactly.";
const isSummary = ({ body }: ChatRequest) => !body.tools;

/** A server that refuses what does not fit, and has its model read `notes.txt` a number of times. */
function smallWindow(reads: number, { reportsUsage = true, summary = "SUMMARY" as ChatAnswer | string } = {}) {
  let done = 0;
  const answer = (request: ChatRequest): ChatAnswer | string => {
    const tokens = Math.ceil(request.text.length / 4);
    if (tokens > WINDOW) return { status: 400, error: { code: "context_length_exceeded", message: "Too long." } };
    if (isSummary(request)) return summary;
    const usage = { prompt_tokens: reportsUsage ? tokens : 0, completion_tokens: 0 };
    return { ...(done++ < reads ? toolCall("read", { path: "notes.txt" }) : { text: "DONE" }), usage };
  };
  return Array(100).fill(answer);
}

test.each([
  ["the window is known", WINDOW, true, 1200, "threshold"],
  ["the server reports no usage", WINDOW, false, 1200, "threshold"],
  ["each result is larger than the window", WINDOW, true, 11_000, "threshold"],
  ["the window is smaller than stated", 200_000, true, 1200, "overflow"],
  ["results are huge and the window is smaller than stated", 200_000, true, 11_000, "overflow"],
])("a long run finishes when %s", async (_, contextWindow, reportsUsage, size, reason) => {
  const w = await world(smallWindow(12, { reportsUsage }), { contextWindow });
  w.write("notes.txt", `${filler("note", 100)}\n`.repeat(size / 100));
  const { code, stdout } = await w.run("--mode", "json", "--model", "wren-1", PROMPT);
  const events = jsonLines(stdout);
  expect(events.filter(({ type }) => type === "agent_settled")).toMatchObject([{ result: { text: "DONE" } }]);
  expect(code).toBe(0);
  const ends = events.filter(({ type }) => type === "compaction_end");
  expect(ends.length).toBeGreaterThan(1);
  for (const end of ends) expect(end).toMatchObject({ reason, result: { summary: expect.any(String) } });
  for (const { text, body } of w.requests.filter((request) => !isSummary(request))) {
    expect(text).toContain(JSON.stringify(PROMPT).slice(1, -1));
    const called = body.messages.flatMap((m: Loose) => m.tool_calls?.map(({ id }: Loose) => id) ?? []);
    expect(body.messages.flatMap((m: Loose) => m.tool_call_id ?? [])).toEqual(called);
  }
});

test("an overflow that no summary fixes fails the run, and loses nothing", async () => {
  const w = await world(smallWindow(12, { summary: { status: 400, error: "No summaries." } }));
  w.write("notes.txt", filler("note", 1200));
  const { code, stdout, stderr } = await w.run("-p", "--model", "wren-1", PROMPT);
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toContain("No summaries.");
  expect(w.read(w.sessionFiles()[0] ?? "")).not.toContain('"type":"compaction"');
});

test("a program compacts, goes back and exports, and the binary exports the same session", async () => {
  const w = await world(["one", "two", "SUMMARY", "three"]);
  w.settings({ defaultProvider: "mock", defaultModel: "wren-1", compaction: { keepRecentTokens: 150 } });
  const sessionManager = SessionManager.create(w.cwd, w.root);
  const { session } = await createAgentSession({ cwd: w.cwd, agentDir: w.agentDir, sessionManager });
  onTestFinished(() => session.dispose());
  for (const word of ["OLDEST", "NEWEST"]) await session.prompt(filler(word, 100));
  expect((await session.compact()).summary).toBe("SUMMARY");
  expect(session.getContextUsage()?.tokens).toBeNull();
  await session.prompt("next");
  expect(["SUMMARY", "NEWEST", "OLDEST"].map((word) => w.requests[3]?.text.includes(word))).toEqual([
    true,
    true,
    false,
  ]);
  expect(session.getSessionStats().tokens.total).toBe(440);

  await session.navigateTree(session.getUserMessagesForForking()[1]?.entryId ?? "");
  expect(session.getLastAssistantText()).toBe("one");
  const page = w.read(await session.exportToHtml("sdk.html"));
  expect(page).toMatch(/OLDEST.*Other branch.*NEWEST.*SUMMARY/s);
  expect((await w.run("--export", sessionManager.getSessionFile() ?? "", "cli.html")).code).toBe(0);
  expect(w.read("cli.html")).toBe(page);
});

test("with compaction off nothing is summarized, until the session turns it on", async () => {
  const full = { text: "ok", usage: { prompt_tokens: 7000, completion_tokens: 1 } };
  const w = await world([full, full, "SUMMARY", "ok"], { contextWindow: WINDOW });
  w.settings({ defaultProvider: "mock", defaultModel: "wren-1", compaction: { enabled: false } });
  const { session } = await createAgentSession({ cwd: w.cwd, agentDir: w.agentDir });
  onTestFinished(() => session.dispose());
  const seen: string[] = [];
  session.subscribe(({ type }) => type === "compaction_end" && seen.push(JSON.stringify(session.messages)));
  for (const word of ["one", "two"]) await session.prompt(word);
  session.setAutoCompactionEnabled(true);
  await session.prompt("three");
  expect(w.requests.map(isSummary)).toEqual([false, false, true, false]);
  expect(seen).toEqual([expect.stringContaining("SUMMARY")]);
});

const COSTLY = { text: "SUMMARY", usage: { prompt_tokens: 1_000_000, completion_tokens: 1 } };

test.each([
  ["cost", "1", WINDOW, COSTLY],
  ["cost", "1", 200_000, COSTLY],
  ["time", "6s", WINDOW, { hang: true }],
  ["turns", "5", WINDOW, "SUMMARY"],
  ["turns", "5", 200_000, "SUMMARY"],
])(
  "--max-%s %s holds through a compaction, with a stated window of %i",
  async (limit, amount, contextWindow, summary) => {
    const w = await world(smallWindow(12, { summary }), { contextWindow });
    w.write("notes.txt", `${filler("note", 100)}\n`.repeat(110));
    const { code, stdout } = await w.run("--mode", "json", "--model", "wren-1", `--max-${limit}`, amount, PROMPT);
    const { result } = jsonLines(stdout).at(-1);
    expect([code, result.limit]).toEqual([3, limit]);
    expect(stdout).toContain("compaction_start");
    if (limit === "turns") expect(result.turns).toBe(5);
    else expect(w.requests.findIndex(isSummary)).toBe(w.requests.length - 1);
  },
);

test("a cost limit stops a run whose server reports no usage", async () => {
  const w = await world(smallWindow(12, { reportsUsage: false }));
  const { code, stderr } = await w.run("-p", "--model", "wren-1", "--max-cost", "1", PROMPT);
  expect([code, stderr, w.requests.length]).toEqual([1, expect.stringContaining("reported no usage"), 1]);
});
