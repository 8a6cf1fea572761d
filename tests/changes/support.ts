import { execFileSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { calling } from "../support/sdk.ts";

export const bash = (command: string) => calling("bash", { command });
export const write = (path: string, content: string) => calling("write", { path, content });
export const summary = (changes) => changes.map(({ kind, path }) => `${kind} ${path}`);

const IDENTITY = {
  GIT_AUTHOR_NAME: "A",
  GIT_AUTHOR_EMAIL: "a@example.test",
  GIT_COMMITTER_NAME: "A",
  GIT_COMMITTER_EMAIL: "a@example.test",
};

/** What the user does, outside any run. */
export function sh(cwd: string, script: string, input?: string): string {
  const env = { ...process.env, ...IDENTITY };
  return execFileSync("bash", ["-ec", script], { cwd, env, input, encoding: "utf8", stdio: "pipe" });
}

/** Every path below `root`, but for `.git`, with its type, mode and bytes. */
export function treeOf(root: string, folder = ""): Record<string, string> {
  const at = (path: string) => Buffer.from(`${root}/${path}`, "latin1");
  const entries = readdirSync(at(folder), "latin1")
    .filter((name) => name !== ".git")
    .flatMap((name) => {
      const path = folder + name;
      const stats = lstatSync(at(path));
      if (stats.isSymbolicLink()) return [[path, `link ${readlinkSync(at(path), "latin1")}`]];
      const mode = (stats.mode & 0o7777).toString(8);
      if (stats.isDirectory()) return [[path, `folder ${mode}`], ...Object.entries(treeOf(root, `${path}/`))];
      return [[path, `file ${mode} ${readFileSync(at(path), "latin1")}`]];
    });
  return Object.fromEntries(entries);
}
