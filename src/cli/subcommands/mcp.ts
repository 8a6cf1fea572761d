import { existsSync } from "node:fs";
import { type ParseArgsConfig, parseArgs } from "node:util";
import { ExitCode, messageOf, UsageError } from "../../base/errors.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { updateJsonFile } from "../../config/json-file.ts";
import { getAgentDir, mcpConfigPaths } from "../../config/paths.ts";
import { SettingsManager } from "../../config/settings-manager.ts";
import { loadMcpConfig, namespaceOf, readServerConfig, serversIn } from "../../mcp/config.ts";
import { McpConnection } from "../../mcp/connection.ts";
import { describeServers, statusOf } from "../../mcp/status.ts";
import { ModelRegistry } from "../../models/model-registry.ts";
import { ModelRuntime } from "../../models/model-runtime.ts";
import { print, report } from "../../modes/output.ts";
import type { Flag } from "../flags.ts";
import { flagsOfOptions } from "./subcommand.ts";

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

const ADD_OPTIONS = {
  local: { type: "boolean", short: "l" },
  env: { type: "string", multiple: true },
  cwd: { type: "string" },
  url: { type: "string" },
  header: { type: "string", multiple: true },
  "bearer-token-env-var": { type: "string" },
  exposure: { type: "string" },
  description: { type: "string" },
} as const;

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

/** Connects to each server that is turned on, and fails unless all of them answer. */
async function listServers({ json }: { json?: boolean }): Promise<number> {
  const cwd = process.cwd();
  const agentDir = getAgentDir();
  const settings = SettingsManager.create(cwd, agentDir);
  const projectTrusted = settings.isProjectTrusted();
  const { project } = mcpConfigPaths(agentDir, cwd);
  if (!projectTrusted && existsSync(project))
    report({ type: "warning", message: `${project} is not read, because this project is not trusted.` });
  const { servers, errors } = loadMcpConfig({ agentDir, cwd, projectTrusted });
  const host = {
    cwd,
    proxy: settings.current.httpProxy,
    modelRegistry: new ModelRegistry(await ModelRuntime.create()),
  };
  const connections = servers.map((entry) => new McpConnection(entry, host));
  await Promise.all(connections.map((connection) => connection.connect()));
  const statuses = connections.map(statusOf);
  const text = json ? JSON.stringify({ servers: statuses, errors }, null, 2) : describeServers(connections);
  await Promise.all(connections.map((connection) => connection.close()));
  if (json || connections.length > 0 || errors.length === 0) await print(`${text}\n`);
  if (!json) for (const message of errors) report({ type: "error", message });
  const healthy = errors.length === 0 && statuses.every(({ enabled, state }) => !enabled || state === "connected");
  return healthy ? ExitCode.done : ExitCode.failed;
}

type AddOptions = ReturnType<typeof parseArgs<{ options: typeof ADD_OPTIONS }>>["values"];

async function addServer(name: string, [command, ...args]: string[], options: AddOptions): Promise<number> {
  const { url, cwd, exposure, description, "bearer-token-env-var": token } = options;
  if ((url === undefined) === (command === undefined))
    throw new UsageError("Give either --url <url>, or the server's command after --.");
  const stray = (url ? ["env", "cwd"] : ["header", "bearer-token-env-var"]).find((option) => option in options);
  if (stray) throw new UsageError(`--${stray} does not go with ${url ? "--url" : "a command"}.`);
  if (token !== undefined && !/^[A-Za-z_]\w*$/.test(token))
    throw new UsageError("--bearer-token-env-var takes the name of a variable, not its value.");
  const headers = [...(options.header ?? []), ...(token ? [`Authorization=Bearer \${${token}}`] : [])];
  const config = readServerConfig(name, {
    command,
    args: args.length > 0 ? args : undefined,
    env: pairs("--env", options.env),
    cwd,
    url,
    headers: pairs("--header", headers),
    exposure,
    description,
  });

  const path = configPath(options);
  let replaced = false;
  const add = (file: Record<string, unknown>): void => {
    const servers = serversIn(file, path);
    const twin = Object.keys(servers).find((other) => other !== name && namespaceOf(other) === namespaceOf(name));
    if (twin) throw new UsageError(`${path} has "${twin}", whose tools would get the same names. Choose another name.`);
    replaced = Object.hasOwn(servers, name);
    file.mcpServers = { ...servers, [name]: config };
  };
  // The user's own file may come to hold tokens.
  await updateJsonFile(path, add, options.local || existsSync(path) ? {} : { mode: 0o600 });
  await print(`${replaced ? "Replaced" : "Added"} MCP server "${name}" in ${path}. "pinion mcp list" checks it.\n`);
  return ExitCode.done;
}

async function removeServer(name: string, options: { local?: boolean }): Promise<number> {
  const path = configPath(options);
  const remove = (file: Record<string, unknown>): void => {
    const servers = serversIn(file, path);
    if (!Object.hasOwn(servers, name)) {
      const elsewhere = options.local ? " For one of your own, leave out -l." : " For one of this project's, add -l.";
      throw new UsageError(
        `${path} has no MCP server "${name}".${didYouMean(name, Object.keys(servers)) || elsewhere}`,
      );
    }
    delete servers[name];
  };
  // Locking a missing file would create its folder.
  await (existsSync(path) ? updateJsonFile(path, remove) : remove({}));
  await print(`Removed MCP server "${name}" from ${path}.\n`);
  return ExitCode.done;
}

function configPath({ local }: { local?: boolean }): string {
  return mcpConfigPaths(getAgentDir(), process.cwd())[local ? "project" : "global"];
}

function pairs(option: string, entries: string[] = []): Record<string, string> | undefined {
  const split = (entry: string): string[] => {
    const match = /^([^\s=:]+)(?:=|: *)(.*)$/s.exec(entry);
    if (!match) throw new UsageError(`${option} takes KEY=VALUE.`);
    return match.slice(1);
  };
  return entries.length > 0 ? Object.fromEntries(entries.map(split)) : undefined;
}
