import { UsageError } from "../base/errors.ts";
import type { SandboxOptions } from "../workspace/sandbox/sandbox.ts";
import type { Flags } from "./flags.ts";

/** The session's `sandbox` option. `--no-sandbox` outranks a mode's default of `sandbox`. */
export function sandboxOf(flags: Flags): SandboxOptions | false {
  if (flags["no-sandbox"]) return false;
  if (flags.sandbox) return { network: flags["allow-network"] };
  if (flags["allow-network"])
    throw new UsageError("--allow-network is for the sandbox. Add --sandbox, or leave it out.");
  return false;
}
