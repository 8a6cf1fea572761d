import { existsSync } from "node:fs";
import type { Transport } from "@modelcontextprotocol/client";
import { PinionError } from "../base/errors.ts";
import { configValueVariables, resolveConfigValue } from "../config/config-value.ts";
import { expandHome, resolvePath } from "../config/paths.ts";
import type { ModelRegistry } from "../models/model-registry.ts";
import { shellEnv } from "../tools/bash/env.ts";
import { HttpTransport } from "./http-transport.ts";
import { proxiedFetch } from "./proxy.ts";
import type { McpHttpServerConfig, McpServerConfig, McpStdioServerConfig } from "./server-config.ts";
import { StdioTransport } from "./stdio-transport.ts";

/** What a connection needs of the session or command that opens it. */
export interface McpHost {
  cwd: string;
  /** The `httpProxy` setting. */
  proxy: string | undefined;
  modelRegistry: Pick<ModelRegistry, "getSecretVariables" | "getApiKeyForProvider">;
}

export function createTransport(config: McpServerConfig, host: McpHost): Promise<Transport> {
  return "url" in config ? httpTransport(config, host) : stdioTransport(config, host);
}

async function stdioTransport(config: McpStdioServerConfig, host: McpHost): Promise<Transport> {
  const cwd = resolvePath(config.cwd ?? ".", host.cwd);
  if (!existsSync(`${cwd}/`)) throw new PinionError(`Its "cwd", ${cwd}, is not a folder.`);
  return new StdioTransport({
    command: expandHome(config.command),
    args: (config.args ?? []).map(expandHome),
    cwd,
    env: shellEnv({
      secretVariables: () => host.modelRegistry.getSecretVariables(),
      env: await resolveValues(config.env, "env"),
    }),
  });
}

async function httpTransport({ url, headers, auth }: McpHttpServerConfig, host: McpHost): Promise<Transport> {
  const resolved = await resolveValues(headers, "headers");
  // The error that `fetch` would give quotes the value, which is often a secret.
  const broken = Object.entries(resolved).find(([, value]) => /[^\t\x20-\xff]/.test(value.trim()));
  if (broken) throw new PinionError(`headers.${broken[0]} holds a line break or a character that HTTP does not allow.`);
  return new HttpTransport(new URL(url), {
    fetch: proxiedFetch(new URL(url), host.proxy),
    requestInit: { headers: resolved },
    redirectPolicy: "same-origin",
    authProvider: auth && { token: () => host.modelRegistry.getApiKeyForProvider(auth.provider) },
  });
}

async function resolveValues(values: Record<string, string> = {}, field: string): Promise<Record<string, string>> {
  const resolve = async ([key, value]: [string, string]): Promise<[string, string]> => {
    const resolved = value && (await resolveConfigValue(value));
    if (resolved !== undefined) return [key, resolved];
    const unset = configValueVariables(value).find((name) => !process.env[name]);
    throw new PinionError(
      unset
        ? `${field}.${key} needs the environment variable ${unset}. Set it.`
        : `The command in ${field}.${key} failed or printed nothing.`,
    );
  };
  return Object.fromEntries(await Promise.all(Object.entries(values).map(resolve)));
}
