import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { shortCallId } from "../../ai/call-ids.ts";
import { orElse } from "../../base/errors.ts";
import { VERSION } from "../../base/version.ts";
import { getStateDir } from "../../config/paths.ts";
import { canonicalPath } from "../../config/trust-lookup.ts";
import type { Compiled } from "./compile.ts";

/** Raised when the same source compiles to other code, since builds from a checkout share one version. */
const CODE_FORMAT = 4;

interface Entry extends Compiled {
  key: string;
}

/** The compiled extension. The compiler loads only when one of its files differs from what was compiled last. */
export async function compiled(path: string, agentDir: string): Promise<Compiled> {
  const key = `${VERSION} ${CODE_FORMAT} ${process.version} ${path}`;
  const file = join(getStateDir(agentDir), "compiled", `${basename(path).slice(0, 64)}-${shortCallId(key)}.json`);
  const cached = orElse(() => readIfCurrent(file, key), undefined);
  if (cached) return cached;

  const { compile } = await import("./compile.ts");
  const entry: Entry = { key, ...(await compile(path)) };
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // A file that is cut off is not JSON, and is made again.
    writeFileSync(file, JSON.stringify(entry), { mode: 0o600 });
  } catch {
    // An agent folder that cannot be written costs only speed.
  }
  return entry;
}

/** Contents are compared, since times miss a quick edit, and loading a hash function would take longer. */
function readIfCurrent(file: string, key: string): Entry | undefined {
  const entry: Entry = JSON.parse(readFileSync(file, "utf8"));
  const isUnchanged = ([input, text]: [string, string]): boolean => readFileSync(input, "latin1") === text;
  const isUnmoved = ([link, target]: [string, string]): boolean => canonicalPath(link) === target;
  if (entry.key !== key) return undefined;
  return Object.entries(entry.inputs).every(isUnchanged) && Object.entries(entry.links).every(isUnmoved)
    ? entry
    : undefined;
}
