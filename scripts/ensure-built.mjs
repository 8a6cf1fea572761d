// Makes a clone ready to run. It is plain JavaScript with typed comments, because it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

/** @type {(path: string) => number} */
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** @type {(...args: string[]) => void} */
function npm(...args) {
  console.error(`Running npm ${args.join(" ")}…`);
  // The build lists every file that it writes, so its output is shown only if it fails, and never on stdout.
  const { status, stdout } = spawnSync("npm", args, {
    cwd: root,
    stdio: ["ignore", "pipe", 2],
    shell: process.platform === "win32",
  });
  if (status === 0) return;
  if (stdout) writeSync(2, stdout);
  process.exit(status ?? 1);
}

const sources = ["src", "scripts", "web"].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((name) => join(folder, name)),
);
const builtAt = changedAt("dist/types/index.d.ts");

if (changedAt("node_modules/.package-lock.json") === 0) npm("ci", "--include=dev");
else if (["package.json", "rolldown.config.ts", ...sources].some((path) => changedAt(path) > builtAt))
  npm("run", "build");
