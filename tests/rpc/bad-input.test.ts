import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, jsonLines, world } from "../support/cli.ts";
import { COUNT, lines, RPC, rpc } from "./support.ts";

const MB = 1024 * 1024;
const peakMegabytes = (pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

test("each bad record gets one error that names its cause, and nothing changes", async () => {
  const cases: [unknown, RegExp][] = [
    [null, /JSON object/],
    [[], /JSON object/],
    [{ type: 7 }, /"type"/],
    [{ type: "constructor" }, /Unknown command/],
    [{ type: "get_stat" }, /Did you mean "get_state"/],
    [{ type: "prompt" }, /message/],
    [{ type: "prompt", message: 1 }, /message/],
    [{ type: "prompt", message: "x", images: [{}] }, /images\.0/],
    [{ type: "prompt", message: "x", maxTurns: 0 }, /maxTurns/],
    [{ type: "prompt", message: "x", max_cost: 1 }, /"max_cost" should be "maxCost"/],
    [{ type: "set_steering_mode", mode: "banana" }, /mode.*one-at-a-time/],
    [{ type: "set_model", provider: "mock", modelId: "wren1" }, /Did you mean "mock\/wren-1"/],
    [{ type: "set_active_tools", toolNames: ["bsah"] }, /Did you mean "bash"/],
    [{ type: "get_entries", since: "no" }, /Entry not found/],
    [{ type: "switch_session", sessionPath: "none.jsonl" }, /none\.jsonl/],
    [{ type: "tool_response", id: "x" }, /content/],
    [{ type: "register_tools", tools: [COUNT, COUNT] }, /already a tool named "count"/],
    [{ type: "register_tools", tools: [{ ...COUNT, name: "bash" }] }, /already a tool named "bash"/],
    [{ type: "register_tools", tools: [{ ...COUNT, parameters: { type: "objet" } }] }, /not a valid JSON Schema/],
  ];
  const r = await rpc();
  const before = [await r.data("get_state"), await r.data("get_tools")];
  const raw: [string | Buffer, RegExp][] = [
    ["{oops\n", /Failed to parse/],
    [`${"[".repeat(5000)}\n`, /nests deeper/],
    [Buffer.from('{"type":"caf\xe9"}\n', "latin1"), /UTF-8/],
  ];
  for (const [text, error] of [...cases.map(([record, error]) => [lines(record), error] as const), ...raw]) {
    const at = r.records().length;
    r.child.stdin.write(text);
    expect(await eventually(() => r.records()[at])).toMatchObject({
      success: false,
      error: expect.stringMatching(error),
    });
  }
  expect([await r.data("get_state"), await r.data("get_tools")]).toEqual(before);
  expect(r.requests).toEqual([]);
});

const SAVED =
  '\uFEFF\r\n{"type":"set_session_name","name":"a\u2028上"}\r\n  \r\n{"type":"get_state","trace":1,"id":null}';
test.each(["utf8", "utf16le"] as const)(
  "a %s file with a BOM, CRLF, blank lines and no last LF is read",
  async (encoding) => {
    const { stdout } = await (await world()).pipe(Buffer.from(SAVED, encoding), ...RPC);
    expect(jsonLines(stdout).filter((r) => r.type === "response")).toMatchObject([
      { success: true },
      { data: { sessionName: "a\u2028上" } },
    ]);
    expect(stdout).not.toContain("\u2028");
  },
);

test("null stands for a field that is left out", async () => {
  expect((await (await rpc(["ok"])).run("go", { images: null, maxTurns: null })).text).toBe("ok");
});

test.runIf(process.platform === "linux")(
  "a 200 MB line is refused in bounded memory, and the next command works",
  async () => {
    const r = await rpc();
    const piece = Buffer.alloc(MB, "x");
    for (let n = 0; n < 200; n++) r.child.stdin.write(piece);
    r.child.stdin.write("\n");
    await r.data("get_state");
    expect(r.records().map((record) => record.error)).toEqual([expect.stringContaining("64 MB"), undefined]);
    expect(peakMegabytes(r.child.pid)).toBeLessThan(250);
  },
);

test("shell output that nobody reads is not kept without bound", async () => {
  const r = await rpc();
  r.child.stdout.pause();
  r.send({ type: "bash", command: `head -c ${40 * MB} /dev/zero | tr '\\0' x; echo > done` });
  await expect.poll(() => r.read("done")).toBe("\n");
  r.child.stdout.resume();
  r.child.stdin.end();
  const { stdout } = await r.done;
  expect(stdout.length).toBeLessThan(12 * MB);
  expect(stdout.includes("Some output is left out")).toBe(true);
});

test("stdin is left unread while too much is unanswered, and no command is lost", { timeout: 60_000 }, async () => {
  const r = await rpc();
  r.send({ type: "bash", command: "until [ -e go ]; do sleep 0.05; done" });
  const command = lines({ type: "new_session", padding: "x".repeat(8 * MB) });
  let written = 0;
  const sending = (async () => {
    for (; written < 24; written++) await new Promise((taken) => r.child.stdin.write(command, taken));
    r.child.stdin.end();
  })();
  await eventually(() => written >= 16);
  // Time for a reader that did not stop to take more. It cannot fail one that did.
  await new Promise((resume) => setTimeout(resume, 500));
  expect(written).toBe(16);
  r.write("go", "");
  await sending;
  expect(jsonLines((await r.done).stdout).filter(({ success }) => success)).toHaveLength(25);
});
