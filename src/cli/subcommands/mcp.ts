import { type ParseArgsConfig, parseArgs } from "node:util";
import { ExitCode, messageOf, UsageError } from "../../base/errors.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { print } from "../../modes/output.ts";
import type { Flag } from "../flags.ts";
import { ADD_OPTIONS, addServer, removeServer } from "./mcp-edit.ts";
import { listServers } from "./mcp-list.ts";
import { flagsOfOptions } from "./options.ts";

const HELP = `Usage:
  pinion mcp add <name> [options] -- <command> [args...]
  pinion mcp add <name> [options] --url <url>
  pinion mcp remove <name> [-l]
  pinion mcp list [--json]

Options:
  -l, --local                    Change this project's .pi/mcp.json, not your own
  --env KEY=VALUE                A variable for the command (repeatable)
  --cwd <dir>                    The folder that the command runs in
  --header KEY=VALUE             A header for the URL (repeatable)
  --bearer-token-env-var <NAME>  Send this variable as a bearer token
  --exposure <mode>              direct, deferred, codemode or hidden
  --description <text>           What the server offers, for the model
`;

const OPTIONS = {
  add: ADD_OPTIONS,
  remove: { local: ADD_OPTIONS.local },
  list: { json: { type: "boolean" } },
} as const;

export const flagsOf = (verb?: string): Record<string, Flag> =>
  flagsOfOptions(Object.entries(OPTIONS).find(([name]) => name === verb)?.[1]);

export async function run([verb = "help", ...args]: string[]): Promise<number> {
  const own = [verb, ...(verb === "add" ? args.slice(0, commandStart(args)) : args)];
  if (verb === "help") {
    await print(HELP);
    return ExitCode.done;
  }
  if (verb === "login" || verb === "logout" || own.some((arg) => arg.startsWith("--oauth-"))) {
    throw new UsageError(
      'Pinion has no OAuth sign-in for MCP servers. Give a token with "pinion mcp add --bearer-token-env-var" or --header.',
    );
  }
  if (verb === "list") return listServers(parse(args, OPTIONS.list, 0).values);
  if (verb === "remove") {
    const { values, name } = parse(args, OPTIONS.remove, 1);
    return removeServer(name, values);
  }
  if (verb === "add") {
    const { values, name } = parse(own.slice(1), ADD_OPTIONS, 1);
    const rest = args.slice(commandStart(args));
    return addServer(name, rest[0] === "--" ? rest.slice(1) : rest, values);
  }
  const fix = didYouMean(verb, ["add", "remove", "list"]) || " Use add, remove or list.";
  throw new UsageError(`Unknown command "pinion mcp ${verb}".${fix}`);
}

/** Where the server's own command line starts: at `--`, or at the first word after the name. */
function commandStart(args: string[]): number {
  const { tokens } = parseArgs({ args, options: ADD_OPTIONS, strict: false, tokens: true });
  const name = tokens.find(({ kind }) => kind === "positional");
  return tokens.find((token) => token.kind !== "option" && token !== name)?.index ?? args.length;
}

function parse<const Options extends ParseArgsConfig["options"]>(
  args: string[],
  options: Options,
  names: 0 | 1,
): { values: ReturnType<typeof parseArgs<{ options: Options }>>["values"]; name: string } {
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (positionals.length > names) throw new Error(`Unexpected argument "${positionals[names]}"`);
    if (positionals.length < names) throw new Error("The server's name is missing");
    return { values, name: positionals[0] ?? "" };
  } catch (error) {
    throw new UsageError(`${messageOf(error).split(/\.(?:\s|$)/)[0]}. See "pinion mcp help".`);
  }
}
