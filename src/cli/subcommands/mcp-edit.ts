import { existsSync } from "node:fs";
import type { parseArgs } from "node:util";
import { ExitCode, UsageError } from "../../base/errors.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { updateJsonFile } from "../../config/json-file.ts";
import { getAgentDir, mcpConfigPaths } from "../../config/paths.ts";
import { serversIn } from "../../mcp/config.ts";
import { namespaceOf, readServerConfig } from "../../mcp/server-config.ts";
import { print } from "../../modes/output.ts";

export const ADD_OPTIONS = {
  local: { type: "boolean", short: "l" },
  env: { type: "string", multiple: true },
  cwd: { type: "string" },
  url: { type: "string" },
  header: { type: "string", multiple: true },
  "bearer-token-env-var": { type: "string" },
  exposure: { type: "string" },
  description: { type: "string" },
} as const;

type AddOptions = ReturnType<typeof parseArgs<{ options: typeof ADD_OPTIONS }>>["values"];

export async function addServer(name: string, [command, ...args]: string[], options: AddOptions): Promise<number> {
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

export async function removeServer(name: string, options: { local?: boolean }): Promise<number> {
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
