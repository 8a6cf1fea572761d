import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { decodeText } from "../../base/text/decode.ts";

/** Lists the files under `root`, relative to it and with "/" between names. It should stop when `signal` aborts. */
export type FileLister = (root: string, signal: AbortSignal) => Promise<string[]>;

const MAX_LISTED_FILES = 50_000;
const MAX_FOLDERS = 5000;

interface Folder {
  path: string;
  /** The .gitignore files that apply, innermost first, each with the path of its folder. */
  rules: { base: string; patterns: Ignore }[];
}

/** Goes breadth first, so that a tree too large to list loses only its deepest files. Links are not followed. */
export async function listFiles(root: string, signal: AbortSignal): Promise<string[]> {
  const files: string[] = [];
  const folders: Folder[] = [{ path: "", rules: [] }];
  for (const { path, rules: inherited } of folders) {
    if (signal.aborted) break;
    const entries = await readdir(join(root, path), { withFileTypes: true }).catch(() => []);
    const hasRules = entries.some((entry) => entry.name === ".gitignore" && entry.isFile());
    const rules = hasRules ? [{ base: path, patterns: await readRules(join(root, path)) }, ...inherited] : inherited;
    for (const entry of entries) {
      const child = path + entry.name + (entry.isDirectory() ? "/" : "");
      if (entry.name === ".git" || isIgnored(child, rules)) continue;
      if (!entry.isDirectory()) files.push(child);
      else if (folders.length < MAX_FOLDERS) folders.push({ path: child, rules });
      if (files.length >= MAX_LISTED_FILES) return files;
    }
  }
  return files;
}

async function readRules(folder: string): Promise<Ignore> {
  const text = await readFile(join(folder, ".gitignore")).then(decodeText, () => "");
  return ignore({ allowRelativePaths: true }).add(text);
}

function isIgnored(path: string, rules: Folder["rules"]): boolean {
  for (const { base, patterns } of rules) {
    const { ignored, unignored } = patterns.test(path.slice(base.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}
