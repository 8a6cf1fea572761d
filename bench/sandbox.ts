// What a sandboxed command costs, beside a bare call of bubblewrap: `npm run bench:sandbox`.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { median } from "./support/workloads.ts";

const built = pathToFileURL("dist/index.js").href;
const { createAgentSession, SessionManager }: typeof import("../src/index.ts") = await import(built);

const SESSIONS = 5;
const COMMANDS = 20;
const BARE = ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "bash", "-c", "true"];

const WORKSPACES: Record<string, (cwd: string, agentDir: string) => void> = {
  small: () => {},
  "1,000 skills"(_, agentDir) {
    for (let n = 0; n < 1000; n++) {
      mkdirSync(join(agentDir, `skills/s${n}`), { recursive: true });
      writeFileSync(join(agentDir, `skills/s${n}/SKILL.md`), "---\ndescription: Does a thing\n---\n");
    }
  },
  "300 repositories"(cwd) {
    execFileSync("sh", ["-c", "git init -q r0; for n in $(seq 299); do cp -r r0 r$n; done"], { cwd });
  },
  "20,000 folders"(cwd) {
    for (let n = 0; n < 20_000; n++) mkdirSync(join(cwd, `d${n % 100}/d${n}`), { recursive: true });
  },
};

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

console.log("| workspace | first command | later command | bare bwrap |\n| --- | --- | --- | --- |");
for (const [name, fill] of Object.entries(WORKSPACES)) {
  const root = mkdtempSync(join(tmpdir(), "pinion-bench-"));
  const [cwd, agentDir] = [join(root, "project"), join(root, "agent")];
  execFileSync("git", ["init", "-q", cwd]);
  fill(cwd, agentDir);
  const [first, later, bare]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < SESSIONS; round++) {
    const { session } = await createAgentSession({
      cwd,
      agentDir,
      sandbox: true,
      sessionManager: SessionManager.inMemory(cwd),
    });
    first.push(await timed(() => session.executeBash("true")));
    for (let n = 0; n < COMMANDS; n++) {
      later.push(await timed(() => session.executeBash("true")));
      bare.push(await timed(() => once(spawn("bwrap", BARE), "close")));
    }
    await session[Symbol.asyncDispose]();
  }
  console.log(`| ${name} | ${[first, later, bare].map((times) => `${median(times).toFixed(1)} ms`).join(" | ")} |`);
  rmSync(root, { recursive: true });
}
