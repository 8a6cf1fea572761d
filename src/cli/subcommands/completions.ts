import { ExitCode, UsageError } from "../../base/errors.ts";
import { stripControls } from "../../base/text/terminal-text.ts";
import { print } from "../../modes/output.ts";
import { SCRIPTS } from "../completion/scripts.ts";
import { suggest } from "../completion/suggest.ts";
import type { Subcommand, SubcommandModule } from "./subcommand.ts";

/** It is given the table, since the table lists it. */
export function completing(subcommands: Record<string, Subcommand>): SubcommandModule {
  return { run: (args) => run(subcommands, args), flagsOf: () => ({}) };
}

async function run(subcommands: Record<string, Subcommand>, [shell = "", ...rest]: string[]): Promise<number> {
  const script = Object.hasOwn(SCRIPTS, shell) && rest.length === 0 && SCRIPTS[shell];
  if (script) await print(script);
  else if (shell === "--") await print(await answer(subcommands, rest));
  else throw new UsageError(`"pinion completions" takes one shell: ${Object.keys(SCRIPTS).join(", ")}.`);
  return ExitCode.done;
}

/** What the scripts ask for at each Tab. The last word is the one being typed. */
async function answer(subcommands: Record<string, Subcommand>, words: string[]): Promise<string> {
  const found = await suggest(subcommands, words.slice(0, -1), words.at(-1) ?? "");
  const rows = found.kind === "words" ? [["words", ""], ...found.words] : [[found.kind, found.kept]];
  return stripControls(rows.map((row) => `${row.join("\t")}\n`).join(""));
}
