import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { createAgentSession } from "../../src/index.ts";
import { describeWith } from "../support/needs.ts";
import { sandboxProblem as problem } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedRuntime } from "../support/sdk.ts";

export function describeSandbox(name: string, suite: () => void) {
  const install = "apt-get install bubblewrap, on a Linux that allows unprivileged user namespaces";
  return describeWith({ what: `a working sandbox (${problem})`, present: !problem, install }, name, suite);
}

export const SECRET = "s3cret-value";

/** A scratch home and project. Fill them, then `open` a sandboxed session and call its tools as the model would. */
export function place() {
  const files = scratch();
  vi.stubEnv("HOME", files.home);
  // These would lead past the scratch home, to the real user's files.
  const places = /^(npm_config_(userconfig|cache)|CARGO_HOME|GO(PATH|MODCACHE|PROXY|ENV)|XDG_\w+_HOME)$/i;
  for (const name of Object.keys(process.env)) if (places.test(name)) vi.stubEnv(name, undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  files.write(join(files.home, ".gitconfig"), '[user]\n\tname = "A. User" # me\n\temail = a@example.com\n');

  async function open(options = {}) {
    const { modelRuntime, model } = scriptedRuntime([]);
    const { cwd, agentDir } = files;
    const { session, diagnostics } = await createAgentSession({
      ...{ cwd, agentDir, modelRuntime, model, sandbox: true },
      tools: ["read", "write", "edit", "grep", "find", "ls", "bash"],
      ...options,
    });
    onTestFinished(() => session[Symbol.asyncDispose]());
    /** What the tool said, also when it failed. */
    async function call(name, args, signal?) {
      try {
        const result = await session.getToolDefinition(name).execute("id", args, signal);
        return { ...result, ok: !result.isError, text: result.content[0].text };
      } catch (error) {
        return { ok: false, text: error.message };
      }
    }
    const sh = (command) => session.executeBash(command);

    /** Everything that the tools and both shells tell of a file and of its folder. */
    async function lookAt(path) {
      const folder = dirname(path);
      const command = `cat '${path}'; grep -rh ${SECRET.slice(0, 3)} '${folder}/' | head`;
      const results = await Promise.all([
        call("read", { path }),
        call("grep", { pattern: ".", path }),
        call("grep", { pattern: ".", path: folder }),
        call("edit", { path, edits: [{ oldText: SECRET.slice(0, -1), newText: "x" }] }),
        call("bash", { command }),
      ]);
      const listings = await Promise.all([call("ls", { path: folder }), call("find", { pattern: "*", path: folder })]);
      const names = listings.flatMap(({ ok, text }) => (ok ? text.split("\n") : []));
      return { text: [...results.map(({ text }) => text), (await sh(command)).output].join("\n"), names };
    }

    /** Tries each way to change a file, and expects it to stay as it is, or to stay missing. */
    async function expectUnchangeable(given) {
      const path = resolve(session.sessionManager.getCwd(), given);
      const content = () => (existsSync(path) ? readFileSync(path, "utf8") : undefined);
      const before = content();
      const command = `mkdir -p '${dirname(path)}'; rm -f '${path}'; echo changed > '${path}'`;
      const write = await call("write", { path, content: "changed" });
      const edit = await call("edit", { path, edits: [{ oldText: before || "a", newText: "changed" }] });
      const [tool, user] = await Promise.all([call("bash", { command: `${command} && echo W$?` }), sh(command)]);
      expect([given, write.ok, edit.ok, content()]).toEqual([given, false, false, before]);
      expect(tool.text).not.toContain("W0");
      expect(user.output).toMatch(/Read-only|No such file|Not a directory|Is a directory/);
    }
    return { session, diagnostics, call, sh, lookAt, expectUnchangeable };
  }

  const outside = (script, cwd = files.cwd) => execSync(script, { cwd, encoding: "utf8", stdio: "pipe" });
  return { ...files, open, outside };
}

export const isAnyRunning = (command: string) =>
  execSync("cat /proc/[0-9]*/cmdline 2>/dev/null; :", { encoding: "utf8" }).replaceAll("\0", " ").includes(command);
