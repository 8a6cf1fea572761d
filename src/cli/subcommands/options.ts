import type { ParseArgsConfig } from "node:util";
import type { Flag } from "../flags.ts";

/** A table of `node:util`'s parser, in the form of Pinion's own. */
export function flagsOfOptions(options: ParseArgsConfig["options"] = {}): Record<string, Flag> {
  return Object.fromEntries(
    Object.entries(options).map(([name, { type, short }]) => [
      name,
      { short, value: type === "string" ? name : undefined, doc: "" },
    ]),
  );
}
