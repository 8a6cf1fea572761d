import { ExitCode, UsageError } from "../../base/errors.ts";
import { protocolDocument } from "../../commands/document.ts";
import { print } from "../../modes/output.ts";
import type { Flag } from "../flags.ts";

export const flagsOf = (): Record<string, Flag> => ({});

export async function run(args: string[]): Promise<number> {
  if (args.length > 0) {
    throw new UsageError(
      '"pinion schema" prints the JSON Schema of the protocol, and takes no arguments. For a prompt, use -p.',
    );
  }
  await print(`${JSON.stringify(protocolDocument(), null, 2)}\n`);
  return ExitCode.done;
}
