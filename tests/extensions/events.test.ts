import { expect, test } from "vitest";
import { calling, scriptedSession } from "../support/sdk.ts";
import { extended, loaderOf, text, tool } from "./support.ts";

test("input is transformed in turn, or handled with no run", async () => {
  const { session, sent, requests } = await extended(["ok"], (pi) => {
    pi.on("input", (e) => (e.text === "ping" ? { action: "handled" } : { action: "transform", text: `${e.text} one` }));
    pi.on("input", (e) => ({ action: "transform", text: `${e.text} two` }));
  });
  expect(await session.run("ping")).toMatchObject({ status: "completed", turns: 0 });
  await session.prompt("go");
  expect([requests.length, sent()]).toEqual([1, expect.stringContaining("go one two")]);
});

test("a transform may give null for its images", async () => {
  const { session, errors } = await extended(["ok"], (pi) =>
    pi.on("input", () => ({ action: "transform", text: "changed", images: null })),
  );
  await session.prompt("go");
  expect(session.messages.find(({ role }) => role === "user").content).toEqual(text("changed"));
  expect(errors).toEqual([]);
});

test.each([
  ["set on the event", (e) => void Object.assign(e, { content: text("hidden") })],
  [
    "set on the event while another field is returned",
    (e) => Object.assign(e, { content: text("hidden") }) && { details: {} },
  ],
  ["returned with a null usage", () => ({ content: text("hidden"), usage: null })],
])("a tool result's content is replaced when it is %s", async (_how, handler) => {
  const seen = [];
  const { session, sent, stored, errors } = await extended([calling("t"), "ok"], (pi) => {
    pi.registerTool(tool("t"));
    pi.on("tool_result", handler);
    pi.on("tool_result", (e) => void seen.push(e.content));
  });
  await session.prompt("go");
  expect([seen, errors]).toEqual([[text("hidden")], []]);
  expect(sent()).toContain("hidden");
  expect(sent() + stored()).not.toContain("t ran");
});

test("a forced prompt lasts one run, keeps the tools, and is not stored", async () => {
  const { session, requests, stored } = await extended(["a", "b"], (pi) =>
    pi.on(
      "before_agent_start",
      (e) => e.prompt === "1" && { systemPrompt: "FORCED", message: { customType: "x", content: "EXTRA" } },
    ),
  );
  await session.prompt("1");
  await session.prompt("2");
  expect(requests.map((r) => [r.systemPrompt === "FORCED", r.tools.length])).toEqual([
    [true, 4],
    [false, 4],
  ]);
  expect([stored().includes("FORCED"), stored().includes("EXTRA")]).toEqual([false, true]);
});

test("context changes one request, and cannot lose the prompt", async () => {
  const { session, requests, sent, stored } = await extended(["a", "b"], (pi) =>
    pi.on("context", (e) => ({ messages: e.messages.slice(-1) })),
  );
  await session.prompt("FIRST");
  await session.prompt("second");
  expect([sent().includes("FIRST"), stored().includes("FIRST"), requests[1].tools.length]).toEqual([false, true, 4]);
});

test("what a context handler changes in place, at any depth, reaches only its request", async () => {
  const replies = [calling("t", { list: [{ word: "OLD" }] }), "a", "b"];
  const { session, sent, stored } = await extended(replies, (pi) => {
    pi.registerTool(tool("t", async () => ({ content: text("ok"), details: { at: new Date(0) } })));
    pi.on("context", ({ messages }) => {
      if (messages.length === 3) messages[1].content[0].arguments.list[0].word = "NEW";
    });
  });
  await session.prompt("first");
  expect([sent().includes("NEW"), stored().includes("NEW")]).toEqual([true, false]);
  await session.prompt("second");
  expect([sent().includes("NEW"), sent().includes("OLD")]).toEqual([false, true]);
});

test.each([
  ["a date", new Date(0), "1970-01-01T00:00:00.000Z"],
  ["NaN", Number.NaN, null],
  ["a function", () => {}, undefined],
  ["a value with toJSON", { toJSON: () => "short" }, "short"],
])("a context handler gets %s as JSON has it, and that is no edit", async (_, value, expected) => {
  let shown: unknown;
  const { session, requests, errors } = await extended([calling("t"), "ok"], (pi) => {
    pi.registerTool(tool("t", async () => ({ content: text("ok"), details: { value } })));
    pi.on("context", ({ messages }) => {
      shown = messages.at(-1).details;
    });
  });
  await session.prompt("go");
  expect([shown, errors]).toEqual([{ value: expected }, []]);
  expect(requests[1].messages.at(-1)).toHaveProperty("details.value", value);
});

test("a result that message_end replaces is never stored or sent", async () => {
  const { session, sent, stored } = await extended([calling("t"), "ok"], (pi) => {
    pi.registerTool(tool("t", async () => ({ content: text("SECRET") })));
    pi.on(
      "message_end",
      ({ message }) => message.role === "toolResult" && { message: { ...message, content: text("HIDDEN") } },
    );
  });
  await session.prompt("go");
  for (const record of [sent(), stored()])
    expect([record.includes("SECRET"), record.includes("HIDDEN")]).toEqual([false, true]);
});

test.each(["turn_end", "agent_before_settle"])(
  "%s adds entries and asks for another reply, within the limits",
  async (name) => {
    const { session, sent } = await extended(["a", "b", "c"], (pi) =>
      pi.on(name, () => ({ entries: [{ type: "custom_message", customType: "x", content: "AGAIN" }], continue: true })),
    );
    expect(await session.run("go", { maxTurns: 2 })).toMatchObject({ status: "limit", turns: 2 });
    expect(sent()).toContain("AGAIN");
  },
);

test("a prompt sent from agent_settled starts after the run has settled", async () => {
  const { session, events } = await extended(["a", "b"], (pi) => {
    const off = pi.on("agent_settled", (_e, ctx) => {
      off();
      if (ctx.isIdle()) pi.sendUserMessage("more");
    });
  });
  await session.prompt("go");
  await session.waitForIdle();
  expect(events.map((e) => e.type).filter((type) => /agent_s/.test(type))).toEqual([
    "agent_start",
    "agent_settled",
    "agent_start",
    "agent_settled",
  ]);
});

test("an extension cancels a compaction, or writes its summary", async () => {
  const seen: unknown[] = [];
  const { session, requests } = await extended(["a ".repeat(400), "b ".repeat(400)], (pi) => {
    pi.on("session_before_compact", (e) =>
      e.customInstructions ? { compaction: { ...e.preparation, summary: "MINE" } } : { cancel: true },
    );
    pi.on("session_compact", (e) => seen.push(e.compactionEntry.summary));
    pi.on("session_compact_failed", (e) => seen.push(e.aborted));
  });
  session.settingsManager.applyOverrides({ compaction: { keepRecentTokens: 20 } });
  await session.prompt("1");
  await session.prompt("2");
  await expect(session.compact()).rejects.toThrow("cancelled");
  await session.compact("own");
  expect([seen, requests.length]).toEqual([[true, "MINE"], 2]);
});

test("an extension summarises the branch that is left, and stands in for the shell", async () => {
  const { session } = await extended(["a"], (pi) => {
    pi.on("session_before_tree", () => ({ summary: { summary: "LEFT" } }));
    pi.on("user_bash", () => ({ result: { output: "FAKE", exitCode: 0 } }));
  });
  await session.prompt("1");
  const { summaryEntry } = await session.navigateTree(session.getUserMessagesForForking()[0].entryId, {
    summarize: true,
  });
  expect(summaryEntry).toMatchObject({ summary: "LEFT", fromHook: true });
  expect((await session.executeBash("echo real")).output).toBe("FAKE");
});

test("sessions that share a loader share no state, and a reload makes the old pi stale", async () => {
  const apis = [];
  const resourceLoader = await loaderOf((pi) => void apis.push(pi));
  const [a, b] = [await scriptedSession([], { resourceLoader }), await scriptedSession([], { resourceLoader })];
  apis[0].setSessionName("A");
  apis[1].setSessionName("B");
  expect([a.session.sessionName, b.session.sessionName]).toEqual(["A", "B"]);
  await a.session.reload();
  expect(() => apis[0].getSessionName()).toThrow("stale");
  expect([apis[1].getSessionName(), apis[2].getSessionName()]).toEqual(["B", "A"]);
});

test("exec reports output, a timeout and too much output", async () => {
  let pi = {};
  await extended([], (api) => {
    pi = api;
  });
  expect(await pi.exec("sh", ["-c", "echo out; echo err >&2; exit 3"])).toMatchObject({
    stdout: "out\n",
    stderr: "err\n",
    code: 3,
  });
  expect(await pi.exec("sleep", ["30"], { timeout: 20 })).toMatchObject({ code: 143, killed: true });
  expect(await pi.exec("yes", [], { maxBuffer: 4 })).toMatchObject({ stdout: "y\ny\n", truncated: true });
  expect(await pi.exec("no-such-program", [])).toMatchObject({ code: 1 });
});
