// Each expected value is what Pi 1.11 gives for the same calls.
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { fauxProvider } from "../../src/ai.ts";
import type { Loose } from "../../src/base/loose.ts";
import * as sdk from "../../src/index.ts";
import { world } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedRuntime } from "../support/sdk.ts";
import { extended, tool } from "./support.ts";

async function runtimeWith(extension: (pi: Loose) => void) {
  const { cwd, agentDir } = scratch();
  const { modelRuntime, model } = scriptedRuntime([]);
  const resourceLoaderOptions = { extensionFactories: [extension] };
  const factory = async ({ sessionManager }) => {
    const services = await sdk.createAgentSessionServices({ cwd, agentDir, modelRuntime, resourceLoaderOptions });
    const made = await sdk.createAgentSessionFromServices({ services, sessionManager, model });
    return { ...made, services, diagnostics: [] };
  };
  const sessionManager = sdk.SessionManager.inMemory(cwd);
  const runtime = await sdk.createAgentSessionRuntime(factory, { cwd, agentDir, sessionManager });
  onTestFinished(() => runtime.dispose());
  await runtime.bindExtensions({});
  return runtime;
}

test.each(["steer", "followUp"])("%s refuses an extension's command, and queues any other slash", async (method) => {
  const ran: string[] = [];
  const { session } = await extended([], (pi) => pi.registerCommand("hi", { handler: (args) => ran.push(args) }));
  await expect(session[method]("/hi there")).rejects.toThrow('"/hi" cannot be queued');
  expect([ran, session.pendingMessageCount]).toEqual([[], 0]);
  expect(await session[method]("/other")).toBe("queued");
});

test("a custom message with null for content, or none, has an empty list", async () => {
  const { session, errors } = await extended(["done"], (pi) => {
    pi.on("session_start", () => pi.sendMessage({ customType: "sent" }));
    pi.on("before_agent_start", () => ({ message: { customType: "added", content: null } }));
  });
  await session.sendCustomMessage({ customType: "host", content: null, display: true });
  expect(await session.run("go")).toMatchObject({ status: "completed" });
  const stored = session.sessionManager.getEntries().filter(({ type }) => type === "custom_message");
  const live = session.messages.filter(({ role }) => role === "custom");
  expect([...stored, ...live].map(({ content }) => content)).toEqual(Array(6).fill([]));
  expect(errors).toEqual([]);
});

test("a message_end handler's replacement with null for content has an empty list", async () => {
  const { session, errors } = await extended(["done"], (pi) => {
    pi.on("message_end", ({ message }) => message.role === "assistant" && { message: { ...message, content: null } });
  });
  await session.run("go");
  expect([errors, session.messages.find(({ role }) => role === "assistant").content]).toEqual([[], []]);
});

test("null content is an empty list in a file, in given entries and in an append", () => {
  const { write, cwd } = scratch();
  const timestamp = new Date().toISOString();
  const entries = [
    { type: "message", id: "a", parentId: null, timestamp, message: { role: "user", content: null } },
    { type: "custom_message", id: "b", parentId: "a", timestamp, customType: "x", content: null },
  ];
  const lines = [{ type: "session", version: 3, id: "s", timestamp, cwd }, ...entries];
  const opened = sdk.SessionManager.open(write("s.jsonl", lines.map((line) => JSON.stringify(line)).join("\n")));
  const appended = sdk.SessionManager.inMemory(cwd);
  appended.appendMessage({ role: "user", content: null });
  appended.appendCustomMessageEntry("x", null, true);
  for (const context of [
    opened.buildSessionContext(),
    appended.buildSessionContext(),
    sdk.buildSessionContext(entries),
  ])
    expect(context.messages.map(({ content }) => content)).toEqual([[], []]);
  expect(opened.takeWarnings()).toEqual([]);
});

test("beforeSessionInvalidate follows session_shutdown, while the old context still works", async () => {
  const log: string[] = [];
  let context: Loose;
  const runtime = await runtimeWith((pi) =>
    pi.on("session_shutdown", async ({ reason }, ctx) => {
      context = await ctx;
      log.push(reason);
    }),
  );
  runtime.setBeforeSessionInvalidate(() => log.push(`idle: ${context.isIdle()}`));
  await runtime.newSession();
  await runtime.dispose();
  expect(log).toEqual(["new", "idle: true", "quit", "idle: true"]);
});

test("session_before_fork can cancel a fork of an entry that does not exist", async () => {
  const runtime = await runtimeWith((pi) =>
    pi.on("session_before_fork", ({ entryId }) => ({ cancel: entryId === "a" })),
  );
  expect(await runtime.fork("a")).toEqual({ cancelled: true });
  await expect(runtime.fork("b")).rejects.toThrow('no entry "b"');
});

test("a flag with no type takes a value", async () => {
  const { run, write } = await world(["done"]);
  const extension = `export default (pi) => {
    pi.registerFlag("colour", { description: "A colour" });
    pi.on("session_start", () => console.error(pi.getFlag("colour")));
  };`;
  const result = await run("-e", write("e.js", extension), "--colour", "teal", "--model", "wren-1", "-p", "go");
  expect(result).toEqual({ code: 0, stdout: "done\n", stderr: "teal\n" });
});

test("resources can be named by file URLs", async () => {
  const { write, cwd, agentDir } = scratch();
  const url = (name: string, content: string) => pathToFileURL(write(`a b/${name}`, content)).href;
  const skill = (name: string) => url(`${name}/SKILL.md`, `---\nname: ${name}\ndescription: d\n---\nx`);
  write(`${agentDir}/settings.json`, { skills: [skill("listed")] });
  const paths = { additionalSkillPaths: [skill("named")], additionalPromptTemplatePaths: [url("hello.md", "Hello")] };
  const loader = new sdk.DefaultResourceLoader({ cwd, agentDir, ...paths });
  await loader.reload();
  const metadata = { source: "extension", scope: "temporary", origin: "top-level" } as const;
  loader.extendResources({ skillPaths: [{ path: skill("discovered"), metadata }] });
  const names = [...loader.getSkills().skills, ...loader.getPrompts().prompts].map(({ name }) => name);
  expect(names.sort()).toEqual(["discovered", "hello", "listed", "named"]);
});

test("a faux model has an address", () => {
  const expected = { name: "Faux Model", baseUrl: "http://localhost:0", contextWindow: 128_000 };
  expect(fauxProvider().getModel()).toMatchObject(expected);
});

test("an empty file becomes a session as it is opened, and is left unlocked", () => {
  const { write, read } = scratch();
  const path = write("empty.jsonl", "");
  const id = sdk.SessionManager.open(path).getSessionId();
  expect(JSON.parse(read(path))).toMatchObject({ type: "session", id });
  const again = sdk.SessionManager.open(pathToFileURL(path).href);
  again.claim();
  again.close();
  expect(again.getSessionId()).toBe(id);
});

test.each<[string, (source: sdk.SessionManager) => unknown]>([
  ["written", (source) => source.getSessionFile()],
  ["branched", (source) => source.createBranchedSession(source.getLeafId())],
  [
    "forked",
    (source) =>
      sdk.SessionManager.forkFrom(source.getSessionFile(), source.getCwd(), source.getSessionDir()).getSessionFile(),
  ],
])("a file that a program has %s is free for an agent, which then keeps others out", async (_, prepare) => {
  const { cwd } = scratch();
  const source = sdk.SessionManager.create(cwd, cwd);
  source.appendMessage({ role: "user", content: "seed", timestamp: 1 });
  const file = prepare(source) as string;
  const runtime = await runtimeWith(() => {});
  await runtime.switchSession(file);
  expect(runtime.session.messages).toMatchObject([{ content: "seed" }]);
  expect(() => sdk.SessionManager.open(file).appendSessionInfo("other")).toThrow("in use");
  const { sessionManager } = runtime.session;
  const branched = sessionManager.createBranchedSession(sessionManager.getLeafId());
  expect(() => sdk.SessionManager.open(branched).appendSessionInfo("other")).toThrow("in use");
});

test("a session_tree handler finds the session idle, and can prompt on the new branch", async () => {
  const idle: boolean[] = [];
  const { session, errors, sent } = await extended(["one", "two", "three"], (pi) => {
    pi.on("session_tree", (_, ctx) => {
      idle.push(ctx.isIdle());
      pi.sendUserMessage("carry on");
    });
  });
  await session.prompt("kept");
  await session.prompt("abandoned");
  await session.navigateTree(session.getUserMessagesForForking()[1].entryId);
  await session.extensions.finishWork();
  expect([idle, errors, session.getLastAssistantText()]).toEqual([[true], [], "three"]);
  expect(sent().match(/"(kept|abandoned|carry on)"/g)).toEqual(['"kept"', '"carry on"']);
});

test("an input with no image has no list of images", async () => {
  const seen: unknown[] = [];
  const { session } = await extended(["one", "two"], (pi) => pi.on("input", ({ images }) => void seen.push(images)));
  await session.sendUserMessage("first");
  await session.prompt("second", { images: [] });
  expect(seen).toEqual([undefined, undefined]);
});

test("the last text passes over a reply that only called a tool, and one that failed", async () => {
  const { session } = await extended(["answer", calling("stop")], (pi) => {
    pi.registerTool(tool("stop", async () => ({ content: [], terminate: true })));
  });
  const seen: unknown[] = [];
  for (const prompt of ["first", "second", "beyond the script"]) {
    await session.prompt(prompt);
    seen.push([
      session.messages.findLast(({ role }) => role === "assistant").stopReason,
      session.getLastAssistantText(),
    ]);
  }
  expect(seen).toEqual(["stop", "toolUse", "error"].map((reason) => [reason, "answer"]));
});

test.each(["stream", "streamSimple"])("a provider from the registry answers through %s", async (method) => {
  const { modelRuntime, model, requests } = scriptedRuntime(["hello"]);
  const provider = new sdk.ModelRegistry(modelRuntime).getProvider(model.provider);
  const messages = [{ role: "user", content: "hi", timestamp: 1 }];
  const reply = await provider[method](model, { messages }, { apiKey: "given" }).result();
  expect([reply.content, requests[0].options.apiKey]).toEqual([[{ type: "text", text: "hello" }], "given"]);
});

test.each([
  ["chat", ["scripted"]],
  ["image", []],
] as const)("the registry lists models of the type %s", async (type, ids) => {
  const registry = new sdk.ModelRegistry(scriptedRuntime([]).modelRuntime);
  const lists = [registry.getModelsOfType(type, "scripted"), await registry.getAvailableOfType(type, "scripted")];
  expect(lists.map((models) => models.map(({ id }) => id))).toEqual([ids, ids]);
  expect(registry.getModelOfType(type, "scripted", "scripted")?.id).toBe(ids[0]);
});

test("the callable tools are the active and the deferred ones, without those for the model alone", async () => {
  const { session } = await extended([], (pi) => {
    for (const exposure of ["direct", "deferred", "model-only", "hidden"])
      pi.registerTool(tool(exposure, undefined, { exposure }));
  });
  session.setActiveToolsByName(["read", "direct", "model-only"]);
  expect(session.getCallableToolNames()).toEqual(["read", "direct", "deferred"]);
});
