import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll } from "vitest";
import { ROOT } from "./cli.ts";

const exec = promisify(execFile);

/** A project outside the checkout, in which the packed package is installed under each of `names`. */
export function installedAs(...names: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "pinion-installed-"));
  beforeAll(async () => {
    const { stdout } = await exec("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder], {
      cwd: ROOT,
    });
    const tarball = `file:${stdout.trim().split("\n").at(-1)}`;
    writeFileSync(
      join(folder, "package.json"),
      JSON.stringify({ type: "module", dependencies: Object.fromEntries(names.map((name) => [name, tarball])) }),
    );
    await exec("npm", ["install", "--prefer-offline", "--ignore-scripts", "--no-audit"], { cwd: folder });
  }, 180_000);
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  return { folder, compile: (...files: string[]) => compileIn(folder, ...files) };
}

/** Compiles files beside themselves, as a strict project would. Returns the compiler's complaints. */
export async function compileIn(folder: string, ...files: string[]): Promise<string> {
  const options = "--strict --module nodenext --target es2022 --lib es2023 --types node --typeRoots".split(" ");
  const args = [...options, join(ROOT, "node_modules/@types"), ...files];
  const { stdout } = await exec(join(ROOT, "node_modules/.bin/tsc"), args, { cwd: folder }).catch((failed) => failed);
  return stdout;
}
