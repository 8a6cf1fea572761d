import type { ParseArgsConfig } from "node:util";
import type { Flag } from "../flags.ts";

export interface Subcommand {
  /** Each way to call it, after its name, and what that does. */
  usage: Record<string, string>;
  /** After its name, `--cwd` means something of its own. */
  hasOwnCwd?: true;
  load(): Promise<SubcommandModule>;
}

export interface SubcommandModule {
  run(args: string[]): Promise<number>;
  /** The flags that it takes after this first word, for shell completion. */
  flagsOf(verb?: string): Record<string, Flag>;
}

/** A table of `node:util`'s parser, in the form of Pinion's own. */
export function flagsOfOptions(options: ParseArgsConfig["options"] = {}): Record<string, Flag> {
  return Object.fromEntries(
    Object.entries(options).map(([name, { type, short }]) => [
      name,
      { short, value: type === "string" ? name : undefined, doc: "" },
    ]),
  );
}
