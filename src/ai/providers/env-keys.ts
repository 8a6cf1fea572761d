import { PROVIDERS } from "./table.ts";

/** Values that take the place of the process's variables, for one provider. */
export type ProviderEnv = Record<string, string>;

/** The provider's key variables that are set. */
export function findEnvKeys(provider: string, env: ProviderEnv = {}): string[] | undefined {
  const set = PROVIDERS.get(provider)?.keyVariables?.filter((name) => (env[name] ?? process.env[name])?.trim());
  return set?.length ? set : undefined;
}

export function getEnvApiKey(provider: string, env: ProviderEnv = {}): string | undefined {
  const [name] = findEnvKeys(provider, env) ?? [];
  return name && (env[name] ?? process.env[name])?.trim();
}
