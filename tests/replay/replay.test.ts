import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type ChatReply, toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";

const bash = (command: string) => toolCall("bash", { command });

/** Records a run, and gives another folder and home, which know no model, to replay it in. */
async function recorded(replies: ChatReply[], args = ["-p", "Go"], files: Record<string, string> = {}) {
  const first = await world(replies);
  for (const [name, text] of Object.entries(files)) first.write(name, text);
  const file = join(first.root, "run.jsonl");
  expect(await first.run("--record", file, ...args)).toMatchObject({ code: 0 });
  const other = await world();
  other.agentFile("models.json", { providers: {} });
  other.settings({ retry: { baseDelayMs: 600_000 } });
  return { first, other, file, replay: (...more: string[]) => other.run("--replay", file, ...more) };
}

describe("a replay", () => {
  test("follows the folder, temporary paths and process ids, and reports the recorded cost", async () => {
    const output = ({ body }) => body.messages.at(-1).content.trim().split(" ");
    const args = ["--model", "mock/heron-2", "--mode", "json", "-p", "Go"];
    const { first, other, replay } = await recorded(
      [
        { status: 503, error: "busy" },
        bash(
          'sleep 60 >/dev/null 2>&1 & echo "$! $(mktemp -d "$HOME/../tmp.XXXXXX" | xargs realpath) $PWD $(date +%N)"',
        ),
        (request) => {
          const [pid, folder, cwd] = output(request);
          return bash(`kill ${pid} && rmdir ${folder} && touch ${cwd}/made`);
        },
        { text: "Done.", usage: { prompt_tokens: 1_000_000, completion_tokens: 0 } },
      ],
      args,
    );
    other.agentFile("AGENTS.md", "This machine's own rules.");
    const { code, stdout, stderr } = await replay(...args);
    expect([code, stderr, existsSync(other.path("made")), first.requests.length]).toEqual([0, "", true, 4]);
    const { result } = jsonLines(stdout).at(-1);
    expect([result.text, result.usage.cost.total]).toEqual(["Done.", expect.closeTo(2, 1)]);
  });

  test("passes the provider hooks, and can be traced", async () => {
    const { other, replay } = await recorded([{ status: 503, error: "busy" }, "Done."]);
    const extension = other.write(
      "hooks.ts",
      `export default (pi) => {
        pi.on("before_provider_request", ({ payload }) => void console.error("sent", payload.model));
        pi.on("after_provider_response", ({ status }) => void console.error("got", status));
      }`,
    );
    const { stdout, stderr } = await replay("-e", extension, "--trace", "trace.jsonl", "-p", "Go");
    expect([stdout, stderr.match(/^(sent|got) .*/gm)]).toEqual([
      "Done.\n",
      ["sent wren-1", "got 503", "sent wren-1", "got 200"],
    ]);
    expect(jsonLines(other.read("trace.jsonl")).flatMap(({ status }) => status ?? [])).toEqual([503, 200]);
  });

  test("of a batch that was started again has the jobs of every start", async () => {
    const costly = { ...bash("true"), usage: { prompt_tokens: 1_000_000, completion_tokens: 0 } };
    const first = await world(["One.", costly, "Two."]);
    const other = await world();
    const file = join(first.root, "run.jsonl");
    const batch = async (w: typeof first, ...args: string[]) => {
      w.write("jobs.jsonl", '{"id":1,"prompt":"First"}\n{"id":2,"prompt":"Second"}\n');
      return (await w.run("batch", "jobs.jsonl", "--out", "out.jsonl", "--model", "mock/heron-2", ...args)).code;
    };
    expect(await batch(first, "--record", file, "--budget", "1.5")).toBe(3);
    first.write(file, `${first.read(file)}{"type":"exch`);
    expect([await batch(first, "--record", file), await batch(other, "--replay", file)]).toEqual([0, 0]);
    expect(jsonLines(other.read("out.jsonl")).map(({ text }) => text)).toEqual(["One.", "Two."]);
  });

  test("of a batch does not wait out a rate limit", async () => {
    const args = ["batch", "jobs.jsonl", "--out", "out.jsonl"];
    const [first, other] = [await world([{ status: 429, error: "slow down" }, "Done."]), await world()];
    const file = join(first.root, "run.jsonl");
    for (const w of [first, other]) w.write("jobs.jsonl", '{"id":1,"prompt":"Go"}');
    other.settings({ retry: { baseDelayMs: 600_000 } });
    expect((await first.run(...args, "--record", "out.jsonl")).stderr).toContain("already writes to");
    expect((await first.run(...args, "--record", file)).code).toBe(0);
    expect((await other.run(...args, "--replay", file)).code).toBe(0);
  });

  test("shows the first difference", async () => {
    const { other, replay } = await recorded([bash("cat notes"), "Done."], ["-p", "Read the notes"], { notes: "a" });
    const failure = async (...args: string[]) => {
      const { code, stdout, stderr } = await replay(...args);
      expect([code, stdout]).toEqual([1, ""]);
      return stderr;
    };
    const same = ["-p", "Read the notes"];
    expect(await failure("-p", "Read the news")).toMatch(
      /request 1 of .*, in the prompt:\n +recorded: Read the notes\n +now: +Read the news/,
    );
    expect(await failure(...same)).toMatch(/request 2 .*outcome of bash.*cat notes.*it succeeded.*it failed.*No such/s);
    other.write("notes", "other text");
    expect(await failure(...same, "--append-system-prompt", "Be terse.")).toMatch(/system prompt.*Be terse/s);
    expect(await failure(...same, "--tools", "bash")).toMatch(/the tools:.*bash, edit, read, write/s);
    expect(await failure(...same, "More")).toMatch(/ends before this request: More/);
    expect(await replay(...same)).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });
    other.write("AGENTS.md", "New rules.");
    expect(await failure(...same)).toMatch(/system prompt.*New rules/s);
  });

  test("fails when requests are left over", async () => {
    const args = ["--verify", "date +%N; test -e made", "-p", "Go"];
    const { other, replay } = await recorded(["Done.", bash("touch made"), "Now.", "Bye."], [...args, "Thanks"]);
    expect(await replay(...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(/request 4: Thanks/) });
    expect(existsSync(other.path("made"))).toBe(true);
    const { code, stdout } = await replay("--mode", "json", ...args, "Thanks");
    expect([code, jsonLines(stdout).at(-1).result]).toMatchObject([
      1,
      { status: "failed", error: expect.stringContaining("request 2: (a check that failed)") },
    ]);
  });

  test("compacts after an overflow, as the recorded run did", async () => {
    const overflow = { status: 400, error: "This model's maximum context length is 1000 tokens." };
    const args = ["--mode", "json", "-p", "One", "Two"];
    const { replay } = await recorded([bash("date +%N; seq 9000"), "First.", overflow, "A summary.", "Second."], args);
    const { code, stdout } = await replay(...args);
    const events = jsonLines(stdout);
    expect([code, events.at(-1).result.text]).toEqual([0, "Second."]);
    expect(events.find(({ type }) => type === "compaction_end").result.summary).toContain("A summary.");
  });

  test("of a batch gives each job its own replies, at any concurrency", async () => {
    const ids = ["a", "b", "c"];
    const jobs = (order: string[]) => order.map((id) => `${JSON.stringify({ id, cwd: id, prompt: "Go" })}\n`).join("");
    const folders = Object.fromEntries(ids.map((id) => [`${id}/keep`, ""]));
    const first = await world(
      ids.map(
        () =>
          ({ text }) =>
            `In ${text.match(/(\w)\\n<\/cwd>/)[1]}.`,
      ),
    );
    const other = await world();
    const file = join(first.root, "run.jsonl");
    const batch = async (w: typeof first, order: string[], ...args: string[]) => {
      for (const [name, text] of Object.entries({ ...folders, "jobs.jsonl": jobs(order) })) w.write(name, text);
      expect(await w.run("batch", "jobs.jsonl", "--out", "out.jsonl", ...args)).toMatchObject({ code: 0 });
      return jsonLines(w.read("out.jsonl"))
        .map(({ id, text }) => `${id} ${text}`)
        .sort();
    };
    const expected = ["a In a.", "b In b.", "c In c."];
    expect(await batch(first, ids, "--record", file, "--concurrency", "3")).toEqual(expected);
    expect(await batch(other, ids.toReversed(), "--replay", file, "--concurrency", "1")).toEqual(expected);
    expect(other.requests).toEqual([]);
  });

  test("makes the recorded attempts, on the recorded models", async () => {
    const attempts = ["--attempts", "2", "--attempt-models", "mock/wren-1,mock/heron-2", "--verify-rounds", "0"];
    const args = [...attempts, "--verify", "test -e made", "--mode", "json", "-p", "Go"];
    const { replay } = await recorded(["Done.", bash("touch made"), "Now."], args);
    const { code, stdout } = await replay(...args);
    const models = jsonLines(stdout)
      .at(-1)
      .result.attempts.map(({ model }) => model);
    expect([code, models]).toEqual([0, ["mock/wren-1", "mock/heron-2"]]);
  });

  test("gives subtasks that run side by side their own replies", async () => {
    const toolCalls = ["A", "B"].map((prompt) => ({ name: "task", arguments: { prompt } }));
    const child = ({ body }) => {
      const { role, content } = body.messages.at(-1);
      return role === "tool" ? "Made." : bash(`date +%N > ${JSON.stringify(content).includes("A") ? "a" : "b"}`);
    };
    const args = ["--tools", "+task", "-p", "Go"];
    const { other, replay } = await recorded([{ toolCalls }, child, child, child, child, "Done."], args);
    expect(await replay(...args)).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });
    expect(["a", "b"].map((name) => existsSync(other.path(name)))).toEqual([true, true]);
  });

  test("goes as far as a recording that was cut off", async () => {
    const { first, other, file, replay } = await recorded([bash("touch made"), "Fertig: ä"]);
    const bytes = first.bytes(file);
    first.write(file, bytes.subarray(0, bytes.lastIndexOf("ä") + 1));
    expect(await replay("-p", "Go")).toMatchObject({ code: 1, stderr: expect.stringContaining("was cut off") });
    expect(existsSync(other.path("made"))).toBe(true);
  });
});

describe("a recording", () => {
  test("holds no key, is private, is no change of the run, and replays a prompt that had the key", async () => {
    const w = await world([bash("cat keys"), "It is sk-other-123456."]);
    w.env.OPENAI_API_KEY = "sk-other-123456";
    w.write("keys", "mock-key sk-other-123456");
    const args = ["--model", "mock/wren-1", "--mode", "json", "-p", "Is it mock-key?"];
    const { stdout } = await w.run("--record", "run.jsonl", ...args);
    expect(jsonLines(stdout).at(-1).result).toMatchObject({ status: "completed", changes: [] });
    expect(w.read("run.jsonl")).not.toMatch(/mock-key|sk-other|127\.0\.0\.1/);
    // The second reply quotes a key, which a server may send in pieces.
    expect(jsonLines(w.read("run.jsonl")).at(-1).reply.text).toBe("It is [hidden].");
    expect(statSync(w.path("run.jsonl")).mode & 0o777).toBe(0o600);
    expect((await w.run("--replay", "run.jsonl", ...args)).code).toBe(0);
  });

  test("holds no key from another provider's headers or address", async () => {
    const w = await world([bash("cat keys"), "Done."]);
    const models = [{ id: "kite-3", headers: { Authorization: "Bearer sk-of-the-model" } }];
    const baseUrl = w.url.replace("//", "//me:sk-in-the-address@");
    const other = {
      ...w.provider,
      baseUrl,
      models,
      headers: { "X-Api-Key": "sk-of-the-provider", "X-Team": "platform" },
    };
    w.agentFile("models.json", { providers: { mock: w.provider, other } });
    w.write("keys", "platform sk-of-the-model sk-of-the-provider sk-in-the-address");
    await w.run("--model", "mock/wren-1", "--record", "run.jsonl", "-p", "go");
    expect(w.read("run.jsonl")).toContain("platform [hidden] [hidden] [hidden]");
  });

  test("holds no key that a command gave for an earlier attempt's provider", async () => {
    const w = await world(["No.", bash("cat keys"), "No."]);
    w.agentFile("models.json", { providers: { mock: w.provider, other: { ...w.provider, apiKey: "!cat keys" } } });
    w.write("keys", "sk-from-a-command");
    const attempts = ["--verify", "false", "--verify-rounds", "0", "--attempt-models", "other/wren-1,mock/wren-1"];
    await w.run(...attempts, "--record", "run.jsonl", "-p", "go");
    expect(jsonLines(w.read("run.jsonl")).at(-1).request.steps).toMatchObject([{ output: "[hidden]" }]);
  });

  test("keeps the name of a key's variable, so a replay writes the same file", async () => {
    const content = "curl -u $ACME_API_KEY";
    const w = await world([toolCall("write", { path: "call.sh", content }), "Done."]);
    w.env.ACME_API_KEY = "sk-acme-123456";
    w.agentFile("models.json", { providers: { mock: { ...w.provider, apiKey: "$ACME_API_KEY" } } });
    await w.run("--record", "run.jsonl", "-p", "go");
    await w.shell("rm call.sh; pinion --replay run.jsonl -p go");
    expect(w.read("call.sh")).toBe(content);
  });

  test("replaces only a recording, and only once there is a reply", async () => {
    const { first, file } = await recorded(["One.", "Two."]);
    first.write("notes", "mine");
    expect([(await first.run("--record", "notes", "-p", "Go")).code, first.read("notes")]).toEqual([2, "mine"]);
    expect((await first.run("--record", file, "--model", "none/such", "-p", "Go")).code).toBe(2);
    expect(first.read(file)).toContain("One.");
    await first.run("--record", file, "-p", "Go");
    expect(jsonLines(first.read(file))).toMatchObject([{}, { responses: [{ body: expect.stringContaining("Two.") }] }]);
  });
});

test("a script that has too few or too many replies fails the process", async () => {
  const w = await world();
  const run = async (replies: unknown[]) => w.run("--replay", w.write("s.json", replies), "-p", "Go");
  expect(await run(["Hi."])).toEqual({ code: 0, stdout: "Hi.\n", stderr: "" });
  expect(await run(["Hi.", "Bye."])).toMatchObject({ code: 1, stderr: expect.stringMatching(/2 requests.* got 1/) });
  expect(await run([bash("true")])).toMatchObject({ code: 1, stderr: expect.stringMatching(/1 request,.* got 2/) });
  expect(w.requests).toEqual([]);
});
