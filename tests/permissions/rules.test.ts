import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SessionManager } from "../../src/index.ts";
import { toolCall } from "../support/chat-server.ts";
import { jsonLines, world } from "../support/cli.ts";
import { openPty } from "../support/pty.ts";
import { remoteWorkspace } from "../support/remote-workspace.ts";
import { sandboxProblem } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedSession } from "../support/sdk.ts";

const tools = ["read", "bash", "edit", "write", "grep", "find", "ls"];
const bash = (command) => calling("bash", { command });
const write = (path) => calling("write", { path, content: "new\n" });
const deniedOf = ({ denials }) => denials.map(({ args }) => args.path ?? args.command);

test("a denied file reaches the model by no tool, link, spelling or import", async () => {
  const { cwd, write: put } = scratch();
  for (const path of [".env", "app/.env.local", "private/plan.md", "café.key"]) put(path, "KEY=SECRET");
  put("app/open.txt", "KEY=open");
  put("AGENTS.md", "Be brief. @private/plan.md");
  symlinkSync(".env", join(cwd, "link"));
  symlinkSync("private", join(cwd, "door"));
  const paths = ["./app/../.env", "@.env", "link", "door/plan.md", "app/.env.local", "cafe\u0301.key"];
  const searches = [
    calling("grep", { pattern: "KEY" }),
    calling("find", { pattern: "*" }),
    calling("ls", { path: "app" }),
  ];
  const edit = calling("edit", { path: ".env", edits: [{ oldText: "KEY", newText: "A" }] });
  const { session, requests } = await scriptedSession(
    [...searches, ...paths.map((path) => calling("read", { path })), calling("ls", { path: "door" }), edit, "ok"],
    { cwd, tools, permissions: { deny: ["read(.env*)", "read(private/)", "read(café.key)"] } },
  );
  expect(deniedOf(await session.run("go"))).toEqual([...paths, "door", ".env"]);
  expect(JSON.stringify(requests)).not.toContain("SECRET");
  const searched = JSON.stringify(requests[3].messages.filter(({ role }) => role === "toolResult"));
  expect(searched).toContain("KEY=open");
  expect(searched).not.toMatch(/\.env|private/);
  expect(session.systemPrompt).toContain("Be brief.");
  expect(session.systemPrompt).not.toContain(".env");
});

test.each([
  ["grep", { deny: ["read(.env)"] }, ["."]],
  ["grep", { ask: ["read(.env)"] }, ["."]],
  ["find", { deny: ["find(.env)"] }, ["."]],
  ["ls", { deny: ["read(.env)"] }, ["."]],
  ["ls", { deny: ["edit(.env)", "grep(.env)"], ask: ["read(.env)"] }, []],
])("a replaced %s under %j needs approval for %j", async (name, permissions, denied) => {
  const execute = async () => ({ content: [], details: {} });
  const customTools = [{ name, description: "Searches", parameters: { type: "object" }, execute }];
  const calls = [".", "open.txt"].map((path) => calling(name, { path }));
  const { session, write: put } = await scriptedSession([...calls, "ok"], { tools, customTools, permissions });
  put("open.txt", "");
  expect(deniedOf(await session.run("go"))).toEqual(denied);
});

test("a link that an earlier call of the same reply makes is followed", async () => {
  const toolCalls = [bash("sleep 0.2; ln -s .env link"), calling("read", { path: "link" })].flatMap(
    (one) => one.toolCalls,
  );
  const { session, write: put } = await scriptedSession([{ toolCalls }, "ok"], {
    permissions: { deny: ["read(.env)"] },
  });
  put(".env", "SECRET");
  expect(deniedOf(await session.run("go"))).toEqual(["link"]);
});

test("an allowed folder does not extend along a link that leaves it", async () => {
  const paths = ["src/a.ts", "src/deep/b.md", "src/out/c", "src/../d"];
  const {
    session,
    cwd,
    write: put,
  } = await scriptedSession([...paths.map(write), "ok"], {
    permissions: { ask: ["write"], allow: ["edit(src/**)"] },
  });
  put("src/keep", "");
  symlinkSync("..", join(cwd, "src/out"));
  expect(deniedOf(await session.run("go"))).toEqual(["src/out/c", "src/../d"]);
  expect(["src/a.ts", "c", "d"].map((path) => existsSync(join(cwd, path)))).toEqual([true, false, false]);
});

test("parentheses and brackets in a pattern match a folder of that name", async () => {
  const paths = ["app/(auth)/a", "app/[id]/a", "lib/(old) 1/a", "b.ts"];
  const { session } = await scriptedSession([...paths.map(write), write("app/auth/a"), "ok"], {
    permissions: { deny: ["edit(app/(auth)/**)", "edit(app/[id]/*)", "edit((old)*)", "edit(*.@(js|ts))"] },
  });
  expect(deniedOf(await session.run("go"))).toEqual(paths);
});

test.each([
  ["app/[...slug]/**", "app/[...slug]/a", "app/b/a"],
  ["app/[[...all]]", "app/[[...all]]/a", "app/b/a"],
  ["(shop)/[user-id]/*.ts", "(shop)/[user-id]/a.ts", "(shop)/b/a.ts"],
  ["[a-c].ts", "b.ts", "d.ts"],
  ["[!.]*", "plain", ".hidden"],
  ["*.{pem}", "a.pem", "a.pub"],
])("the pattern %s covers %s and not %s", async (pattern, covered, other) => {
  const deniedUnder = async (permissions) => {
    const { session } = await scriptedSession([write(covered), write(other), "ok"], { permissions });
    return deniedOf(await session.run("go"));
  };
  expect(await deniedUnder({ deny: [`edit(${pattern})`] })).toEqual([covered]);
  expect(await deniedUnder({ ask: ["write"], allow: [`edit(${pattern})`] })).toEqual([other]);
});

test("paths are resolved in the session's workspace", async () => {
  const { workspace, cwd, storage } = remoteWorkspace();
  writeFileSync(join(storage, "link"), "SECRET");
  const realPath = (path) => path.replace(/link$/, ".env");
  const { session } = await scriptedSession([calling("read", { path: "link" }), "ok"], {
    cwd,
    workspace: { ...workspace, realPath },
    sessionManager: SessionManager.inMemory(cwd),
    permissions: { deny: ["read(.env)"] },
  });
  expect(deniedOf(await session.run("go"))).toEqual(["link"]);
});

test.skipIf(sandboxProblem)("a link in the sandbox's own /tmp is followed", async () => {
  const replies = [bash('ln -s "$PWD/.env" /tmp/link'), calling("read", { path: "/tmp/link" }), "ok"];
  const { session, write: put } = await scriptedSession(replies, {
    sandbox: true,
    permissions: { deny: ["read(.env)"] },
  });
  put(".env", "SECRET");
  expect(deniedOf(await session.run("go"))).toEqual(["/tmp/link"]);
});

test("the terminal asks with its confirm dialog", async () => {
  const w = await world([toolCall("bash", { command: "touch made" }), "All done"]);
  const pty = await openPty(w, { args: ["--ask", "bash(touch *)"] });
  pty.submit("go");
  await pty.waitFor("Allow bash?");
  pty.press("enter");
  await pty.waitFor("All done");
  expect(existsSync(join(w.cwd, "made"))).toBe(true);
});

test("an approval names the call and shows its diff, and a refusal's reason reaches the model", async () => {
  const asked = [];
  const edit = calling("edit", { path: "a", edits: [{ oldText: "old", newText: "newer" }] });
  const {
    session,
    requests,
    events,
    cwd,
    write: put,
  } = await scriptedSession([edit, write("a"), "ok"], {
    ask: ["edit", "write"],
    onDialog: (dialog) => asked.push(dialog) && { confirmed: false, reason: "Use b." },
  });
  put("a", "old\n");
  const { denials } = await session.run("go");
  const { toolCallId, toolName, args } = events.find(({ type }) => type === "tool_execution_start");
  expect(asked[0]).toMatchObject({ method: "confirm", title: "Allow edit?", approval: { toolCallId, toolName, args } });
  expect(asked.map(({ approval }) => approval.diff.split("@@\n")[1])).toEqual(["-old\n+newer\n", "-old\n+new\n"]);
  expect(denials[0]).toEqual({ toolName, args, reason: "The user did not approve this call: Use b." });
  expect(JSON.stringify(requests[1].messages.at(-1))).toContain("Use b.");
  expect(readFileSync(join(cwd, "a"), "utf8")).toBe("old\n");
});

test("a yes for the session covers the same command, or the same tool, and a plain yes covers one call", async () => {
  const asked = [];
  const calls = [bash("true a"), bash("true a"), bash("true b"), bash("true b"), write("x"), write("y")];
  const { session } = await scriptedSession([...calls, "ok"], {
    ask: ["bash", "write"],
    onDialog({ approval: { args } }) {
      asked.push(args.command ?? args.path);
      return args.command === "true b" || { confirmed: true, scope: "session" };
    },
  });
  expect((await session.run("go")).denials).toEqual([]);
  expect(asked).toEqual(["true a", "true b", "true b", "x"]);
});

test.each(["bash(", "bash()", "Bash(ls)", "mcp__a__b(x)", "bsh", "bash(a && b)", "bash(rm *) read(.env)"])(
  "the rule %s is refused",
  async (rule) => {
    await expect(scriptedSession([], { permissions: { deny: [rule] } })).rejects.toThrow(`"${rule}"`);
  },
);

test("flags, the user's settings and a trusted project's add up, and an untrusted project's are not used", async () => {
  const calls = ["a.js", "b", "c"].map((path) => toolCall("write", { path, content: "" }));
  const w = await world([...calls, "ok", ...calls, "ok"]);
  w.settings({ permissions: { deny: ["edit(b)"] } });
  w.write(".pi/settings.json", { permissions: { deny: ["edit(c)"] } });
  const denied = async (trust) => {
    const { stdout } = await w.run("--mode", "json", "go", "--deny", "ls,edit(*.{js,ts})", trust);
    return deniedOf(jsonLines(stdout).at(-1).result);
  };
  expect(await denied("--approve")).toEqual(["a.js", "b", "c"]);
  expect(await denied("--no-approve")).toEqual(["a.js", "b"]);
});
