import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Slots } from "../../src/base/async/slots.ts";
import type { Loose } from "../../src/base/loose.ts";
import { fullDeclaration } from "../../src/extensions/codemode/declarations.ts";
import { runScript } from "../../src/extensions/codemode/engine/run-script.ts";
import { createCodemodeExtension, createReadTool } from "../../src/index.ts";
import { calling } from "../support/sdk.ts";
import { extended, text, tool } from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const echo = tool("echo", async (_id, args) => ({ content: text(JSON.stringify(args)) }));

/** A session whose model sends these scripts, one in each turn. */
async function scripting(
  scripts: string[],
  setUp: (pi: Loose) => void = () => {},
  { codemode, ...options }: Loose = {},
) {
  const replies = [...scripts.map((code) => calling("codemode", { code })), "done"];
  const factory = (pi) => {
    createCodemodeExtension(codemode)(pi);
    setUp(pi);
  };
  const made = await extended(replies, factory, { tools: ["+codemode"], ...options });
  const results = (): Loose[] => made.session.messages.filter(({ role }) => role === "toolResult");
  const outputs = () => results().map(({ content }) => content.at(-1).text);
  return { ...made, results, outputs };
}

async function outputsOf(...args: Parameters<typeof scripting>) {
  const { session, outputs } = await scripting(...args);
  await session.prompt("go");
  return outputs();
}

test("it is off until it is chosen, and then adds nothing to the prompt", async () => {
  const plain = await extended(["ok"], () => {});
  const loaded = await extended(["ok"], createCodemodeExtension());
  const prompts = [];
  for (const { session, requests, cwd } of [plain, loaded]) {
    await session.prompt("go");
    prompts.push(JSON.stringify(requests[0].tools) + requests[0].systemPrompt.replaceAll(cwd, ""));
  }
  expect(prompts[1]).toBe(prompts[0]);
});

test("a script calls tools, only its output reaches the model, and its changes are tracked", async () => {
  const { session, results, events, sent } = await scripting([
    `await tools.write({ path: "a.txt", content: "pri" + "vate" });
     const { exit_code } = await tools.Bash({ command: "cp a.txt b.txt; exit 3" });
     text((await tools.read({ path: "b.txt" })).length);
     console.log("code", { exit_code });
     return new Set(["é\\0😀"]);`,
  ]);
  const { changes } = await session.run("go");
  const [{ content, details, toolCallId, nestedCalls }] = results();
  expect(content[0].text).toMatch(/^Script completed\nWall time [\d.]+ seconds\nOutput:\n$/);
  expect(content[1].text).toBe(
    '==> text 1/2 <==\n7\n==> text 2/2 <==\n["é\\u0000😀"]\n<console_output>\ncode {"exit_code":3}\n</console_output>',
  );
  expect(details.calls.map(({ id, name, status }) => [id, name, status])).toEqual(
    nestedCalls.calls.map(({ id, name, status }) => [id, name, status]),
  );
  const starts = events.filter(
    (event) => event.type === "tool_execution_start" && event.parentToolCallId === toolCallId,
  );
  expect(starts.map(({ toolName }) => toolName)).toEqual(["write", "bash", "read"]);
  expect(changes.map(({ path }) => path)).toEqual(["a.txt", "b.txt"]);
  expect(sent(-1).replace(/"(details|nestedCalls)":.*/, "")).not.toContain("private");
});

describe("a script's read", () => {
  const rewrite = (path: string) =>
    `await tools.write({ path: "${path}", content: (await tools.read({ path: "${path}" })).replace("old", "new") })`;
  const long = `old\n${"line\n".repeat(20_000)}`;

  test("gives a whole file with no note, so that writing it back loses nothing", async () => {
    const files = { long, wide: `old${"é".repeat(60_000)}`, crlf: "\ufeffold\r\nb\r\n" };
    const page = 'return tools.read({ path: "long", limit: 2 })';
    const { session, cwd, outputs } = await scripting([...Object.keys(files).map(rewrite), page]);
    for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
    await session.prompt("go");
    for (const [name, content] of Object.entries(files))
      expect(readFileSync(join(cwd, name), "utf8") === content.replace("old", "new"), name).toBe(true);
    expect(outputs().at(-1)).toBe("new\nline");
  });

  test.each([
    ["a huge file", "old\n".repeat(2 ** 20 + 1), "too much to read", false],
    ["another encoding", "old caf\xe9", "not valid UTF-8", false],
    ["a page from an extension's read", long, "too much to read", true],
  ])("refuses %s", async (_, content, cause, isReplaced) => {
    const ownRead = tool("read", (id, args, _signal, _update, { cwd }) => createReadTool(cwd).execute(id, args));
    const { session, cwd, outputs } = await scripting([rewrite("a")], (pi) => isReplaced && pi.registerTool(ownRead));
    writeFileSync(join(cwd, "a"), content, "latin1");
    await session.prompt("go");
    expect(outputs()[0]).toContain(cause);
    expect(readFileSync(join(cwd, "a"), "latin1") === content).toBe(true);
  });
});

test("a script's searches and listings are not cut to a model's size", async () => {
  const script = `const all = [tools.grep({ pattern: "hit" }), tools.find({ pattern: "*" }), tools.ls({})];
    return (await Promise.all(all)).map((text) => text.split("\\n").length)`;
  const tools = ["codemode", "grep", "find", "ls"];
  const { session, cwd, outputs } = await scripting([script], undefined, { tools });
  for (let n = 0; n < 1001; n++) writeFileSync(join(cwd, String(n).padStart(60, "0")), "hit");
  await session.prompt("go");
  expect(outputs()).toEqual(["[1001,1001,1001]"]);
});

test("rules, approvals, hooks and the choice of tools bind a script's calls", async () => {
  const { session, outputs, cwd } = await scripting(
    [
      `const calls = [tools.bash({ command: "touch x" }), tools.write({ path: "x", content: "" }), tools.echo({}),
         tools.edit({}), tools.codemode({ code: "" }), tools.read({})];
       return (await Promise.allSettled(calls)).map(({ reason }) => reason.message);`,
    ],
    (pi) => {
      pi.registerTool(echo);
      pi.on("tool_call", ({ toolName }) => (toolName === "echo" ? { block: true, reason: "BLOCKED" } : undefined));
    },
    { permissions: { deny: ["bash"], ask: ["write"] }, excludeTools: ["edit"] },
  );
  const { denials } = await session.run("go");
  const causes = ["did not run", "needs approval", "BLOCKED", "does not exist", "does not exist", "path"];
  expect(JSON.parse(outputs()[0])).toEqual(causes.map((cause) => expect.stringContaining(cause)));
  expect(denials.map(({ toolName }) => toolName).sort()).toEqual(["bash", "write"]);
  expect(existsSync(join(cwd, "x"))).toBe(false);
});

test("calls made together are approved one at a time, in order", async () => {
  const { session, outputs } = await scripting(
    ['return (await Promise.allSettled([1, 2].map((n) => tools.bash({ command: "echo " + n })))).map((r) => r.status)'],
    undefined,
    { ask: ["bash"] },
  );
  const seen = [];
  await session.bindExtensions({
    async onDialog(dialog: Loose) {
      const { command } = dialog.approval.args;
      seen.push(`ask ${command}`);
      await new Promise(setImmediate);
      seen.push("answer");
      return command === "echo 2";
    },
  });
  await session.prompt("go");
  expect(seen).toEqual(["ask echo 1", "answer", "ask echo 2", "answer"]);
  expect(outputs()).toEqual(['["rejected","fulfilled"]']);
});

test("a subfolder's instructions are told after a script has worked there", async () => {
  const script = `await tools.write({ path: "sub/AGENTS.md", content: "USE" + " TABS" })`;
  const { session } = await scripting([script]);
  await session.prompt("go");
  expect(session.messages.find(({ role }) => role === "custom").content).toContain("USE TABS");
});

test("a failure keeps the output, and names its line and the calls that stand", async () => {
  const [thrown, syntax, stuck, bare] = await outputsOf([
    'text("so far");\nawait tools.read({ path: "missing" });',
    "\nlet = = 1",
    "await new Promise(() => {})",
    "return [typeof process, typeof require, typeof fetch, typeof setTimeout, await import('node:fs').catch(() => 0)]",
  ]);
  expect(thrown).toMatch(/^so far\nScript error:\nError: .*missing.*\n +at .*script\.js:2:.*\n\n.*: read \(error\)$/);
  expect(syntax).toMatch(/SyntaxError.*script\.js:2:/s);
  expect(stuck).toContain("nothing will settle");
  expect(JSON.parse(bare)).toEqual(["undefined", "undefined", "undefined", "undefined", 0]);
});

test("the store keeps what successful scripts wrote", async () => {
  const { session, outputs } = await scripting([
    'store("a", { n: 1 }); store("b", 2); try { exit() } catch {} store("a", 0)',
    'store("a", "lost"); throw 1',
    'store("b", undefined); try { store("c", "x".repeat(3e5)) } catch (e) { return [load("a"), load("b"), e.message] }',
  ]);
  await session.prompt("go");
  expect(JSON.parse(outputs()[2])).toEqual([{ n: 1 }, null, expect.stringContaining("262,144")]);
  const entries: Loose[] = session.sessionManager.getEntries();
  expect(entries.filter(({ customType }) => customType === "codemode-store").map(({ data }) => data)).toEqual([
    { set: { a: { n: 1 }, b: 2 }, delete: [] },
    { set: {}, delete: ["b"] },
  ]);
});

test("long output keeps its ends and is saved, and an image is shown", async () => {
  const { session, results } = await scripting([
    `\`\`\`js\n// @options: {"max_output_tokens": 2}\r\nimage("data:image/png;base64,${PIXEL}"); image({ data: "AAAA" });
     return "head" + "-".repeat(99) + "tail"\n\`\`\``,
  ]);
  await session.prompt("go");
  const [{ content, details }] = results();
  expect(content.slice(1)).toMatchObject([
    { text: `head\n[99 characters omitted]\ntail\n\n[Full output: ${details.fullOutputPath}]` },
    { text: expect.stringContaining("Image saved to") },
    { type: "image", mimeType: "image/png", data: PIXEL },
    { text: expect.stringContaining("not a PNG") },
  ]);
  expect(readFileSync(details.fullOutputPath, "utf8")).toHaveLength(107);
});

test("bad options are refused before the script runs", async () => {
  const scripts = ["// @options: {", '// @options: {"x":1}', '// @options: {"timeout_ms":0}', "1\n// @options: {}"];
  const causes = ["one JSON object", 'no "x"', "from 1 to", "first"];
  expect(await outputsOf(scripts)).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});

describe("limits", () => {
  const input = (code: string) => ({ code, tools: [], stored: new Map() });
  const onRequest = async () => 0;

  test.each([
    ["const all = []; for (;;) all.push(new ArrayBuffer(2 ** 26))", "out of memory"],
    ["await tools.a(); const all = []; for (;;) try { all.push(new ArrayBuffer(2 ** 26)) } catch {}", "out of memory"],
    ["const again = () => 1 + again(); again()", "stack"],
    ['for (;;) try { text("x".repeat(2 ** 20)) } catch {}', "16,777,216 characters of output"],
    ["for (;;) tools.a()", "10,000 tool calls"],
  ])("%s", async (code, cause) => {
    expect((await runScript(input(code), { onRequest })).ending.error).toContain(cause);
  });

  test("an endless loop ends at the limit on computing, or at its own timeout", async () => {
    const [computing, timed] = await Promise.all([
      runScript(input("for (;;) await 0"), { onRequest, computeMs: 1 }),
      outputsOf(['// @options: {"timeout_ms": 50}\nfor (;;);']),
    ]);
    expect(computing.ending.error).toContain("of computing");
    expect(timed[0]).toContain("timed out after 50 ms");
  });

  test("scripts past the number that may run at once wait in order, and can be aborted or give up", async () => {
    const slots = new Slots(1);
    const started = [];
    const run = (name: string, more = {}) =>
      runScript(input(`await tools.${name}()`), { slots, onRequest: async () => started.push(name), ...more });
    const stop = new AbortController();
    await slots.acquire(stop.signal);
    const [first, aborted, second] = [run("first"), run("aborted", { signal: stop.signal }), run("second")];
    stop.abort();
    expect((await aborted).ending.error).toContain("aborted");
    expect((await run("impatient", { waitMs: 1 })).ending.error).toContain("too many are running");
    expect((await run("timed", { timeoutMs: 1 })).ending.error).toContain("timed out");
    expect(started).toEqual([]);
    slots.release();
    await Promise.all([first, second]);
    await run("last");
    expect(started).toEqual(["first", "second", "last"]);
  });

  test("a script that spins holds up no other session, and an abort ends it with its calls", async () => {
    let onStart: (signal: AbortSignal) => void;
    const started = new Promise<AbortSignal>((resolve) => {
      onStart = resolve;
    });
    const hang = tool("hang", (_id, _args, signal) => {
      onStart(signal);
      return new Promise((_, reject) => signal.addEventListener("abort", reject));
    });
    const spinning = await scripting(["tools.hang({}); for (;;);"], (pi) => pi.registerTool(hang));
    const result = spinning.session.run("go");
    const signal = await started;
    expect(await outputsOf(["return 1 + 1"])).toEqual(["2"]);
    await spinning.session.abort();
    expect([(await result).status, signal.aborted]).toEqual(["aborted", true]);
  });

  test("16 calls run at once, a sequential tool's one at a time, and those not awaited are cancelled", async () => {
    const most = { wide: 0, narrow: 0 };
    const counting = (name: string, together: number, more = {}) => {
      const waiting = [];
      const execute = async () => {
        await new Promise((release) => {
          most[name] = Math.max(most[name], waiting.push(release));
          if (waiting.length === together) setImmediate(() => waiting.splice(0).map((each) => each()));
        });
        return { content: [] };
      };
      return tool(name, execute, more);
    };
    const outputs = await outputsOf(
      [
        "for (const call of [tools.wide, tools.narrow]) await Promise.all(Array.from({ length: 32 }, () => call({})))",
        'tools.bash({ command: "sleep 60" })',
      ],
      (pi) => [counting("wide", 16), counting("narrow", 1, { executionMode: "sequential" })].map(pi.registerTool),
    );
    expect(most).toEqual({ wide: 16, narrow: 1 });
    expect(outputs[1]).toBe("[Cancelled 1 call that the script did not await.]");
  });

  test("a call that is not awaited is reported also when it ends before it can be cancelled", async () => {
    const stubborn = tool("stubborn", async (_id, _args, signal) => {
      if (!signal.aborted) await once(signal, "abort");
      return { content: text("done") };
    });
    const outputs = await outputsOf(
      ["tools.stubborn({}).then(text); await tools.echo({})", 'api("echo").then(text)'],
      (pi) => [stubborn, echo].map(pi.registerTool),
    );
    expect(outputs).toEqual(Array(2).fill("[The script did not await 1 call, whose outcome is not shown.]"));
  });
});

describe("finding tools", () => {
  const namespace = {
    name: "my-lab",
    aliases: ["bench"],
    description: "Runs experiments",
    instructions: "Wear gloves.",
  };
  const parameters = {
    type: "object",
    properties: { sample: { type: "integer", description: "Its number" }, mode: { enum: ["a", "b"] } },
    required: ["sample"],
  };
  const measure = tool("my-lab__measure", undefined, {
    description: "Weighs",
    parameters,
    namespace,
    exposure: "deferred",
  });
  const declaration =
    '// Weighs\ntools.my_lab__measure(args: { sample: number /* Its number */; mode?: "a" | "b" }): Promise<string>;';

  test("the prompt names namespaces, and lookups give signatures", async () => {
    const { session, requests, outputs } = await scripting(
      [
        `return [await api("Bench"), await api("measure"), await api({ query: "weighs" }), await describeTool("nope"),
           await searchTools("weighs"), await describeNamespace("my_lab"), ALL_TOOLS.at(-1).name, "read" in tools]`,
      ],
      (pi) => [tool("solo", undefined, { exposure: "codemode" }), measure].map(pi.registerTool),
    );
    await session.prompt("go");
    expect(requests[0].systemPrompt).toContain("- the namespace my-lab: Runs experiments\n- solo\n</codemode>");
    expect(JSON.parse(outputs()[0])).toEqual([
      `Wear gloves.\n${declaration}`,
      declaration,
      declaration,
      null,
      [{ name: "my_lab__measure", description: declaration }],
      { name: "my-lab", description: "Runs experiments", instructions: "Wear gloves.", tools: ["my_lab__measure"] },
      "my_lab__measure",
      true,
    ]);
  });

  test("one lookup cannot ask for unbounded work", async () => {
    expect((await outputsOf(['await api(Array(51).fill("x"))']))[0]).toContain("50 arguments at most");
  });

  test("a call waits for its pending namespace", async () => {
    const script = "const late = tools.Bench.Measure({ sample: 1 }); await tools.connect({}); return late";
    const outputs = await outputsOf([script], (pi) => {
      const ready = new Promise((resolve) => pi.registerTool(tool("connect", async () => ({ details: resolve(0) }))));
      pi.registerPendingNamespace(
        namespace,
        ready.then(() => pi.registerTool(measure)),
      );
    });
    expect(outputs).toEqual(["my-lab__measure ran"]);
  });

  test("in the mode `only`, the model has one tool, and can still give a structured answer", async () => {
    const outputSchema = { type: "object", properties: { n: { type: "number" } } };
    const replies = [calling("bash"), ({ tools }) => calling(tools.at(-1).name, { n: 1 })];
    const options = { tools: ["+codemode"] };
    const { session, requests, sent } = await extended(replies, createCodemodeExtension({ mode: "only" }), options);
    expect((await session.run("go", { outputSchema })).output).toEqual({ n: 1 });
    expect(requests[0].tools).toHaveLength(2);
    expect(requests[0].tools[0].description).toContain("tools.bash(args: { command: string");
    expect(sent()).toContain("Call it in a codemode script: await tools.bash(args)");
  });

  test("in the mode `only`, a subtask can still be given a tool by name", async () => {
    const delegate = tool("delegate", async (...args) => ({
      content: text((await args[4].runSubtask("look", { tools: ["read"] })).text),
    }));
    const replies = [
      calling("codemode", { code: "return tools.delegate({})" }),
      ({ tools }) => `has ${tools[0].name}`,
      "ok",
    ];
    const factory = (pi) => [createCodemodeExtension({ mode: "only" })(pi), pi.registerTool(delegate)];
    const { session, sent } = await extended(replies, factory, { tools: ["+codemode"] });
    await session.prompt("go");
    expect(sent()).toContain("has read");
  });

  test("any schema gives a declaration of bounded size", () => {
    const key = fc.constantFrom("type", "items", "properties", "anyOf", "allOf", "enum", "$ref", "required", "a");
    const values = [fc.constantFrom("#", "#/a", "object", "array", null, 1)];
    fc.assert(
      fc.property(fc.object({ key, values, maxDepth: 4 }), (schema) => {
        const declared = fullDeclaration({ name: "t", description: "", parameters: schema });
        expect(declared).toMatch(/^\/\/\ntools\.t\(args: .*\): Promise<string>;$/);
        expect(declared.length).toBeLessThan(200_000);
      }),
    );
  });
});
