import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { type CompiledFile, loader } from "../../base/command-loader.ts";
import { writeFileSafelySync } from "../../base/safe-write.ts";

/** A process that has lived this long can spare the few milliseconds that it takes to look for new code. */
const LONG_LIFE_S = 2;
const WORTHWHILE_GROWTH = 1.02;

/** At the exit, keeps each loaded file's code, with every function that has run by then. */
export function keepCompiledCode(): void {
  process.once("exit", () => loader?.compiled.forEach(keep));
}

function keep({ script, path, keptBytes }: CompiledFile): void {
  if (keptBytes > 0 && process.uptime() < LONG_LIFE_S) return;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const code = script.createCachedData();
    if (code.length > keptBytes * WORTHWHILE_GROWTH) writeFileSafelySync(path, code, { mode: 0o600 });
  } catch {
    // A cache that cannot be written costs only speed.
  }
}
