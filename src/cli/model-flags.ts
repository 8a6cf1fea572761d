import { type Model, modelsAreEqual } from "../ai/types/model.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { orElse, UsageError } from "../base/errors.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import type { SessionManager } from "../history/session-manager.ts";
import {
  findModelByName,
  findProvider,
  fullName,
  type NamedModel,
  type ScopedModel,
  splitLevel,
} from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import { resolveModelScopeWithDiagnostics } from "../models/model-scope.ts";
import type { ModelConfig } from "../models/provider.ts";
import type { SavedChoices } from "../sdk/saved-choices.ts";
import { ownSelection } from "../session/model/stored-selection.ts";
import type { Flags } from "./flags.ts";

/** The provider that `--base-url` makes. No variable belongs to it, so no other provider's key can reach it. */
const AT_BASE_URL = "base-url";

interface Access {
  apiKey: string | undefined;
  proxy: string | undefined;
}

export interface ModelChoice extends Partial<ScopedModel> {
  scopedModels: ScopedModel[];
  diagnostics: Diagnostic[];
}

/** What the flags, and the `enabledModels` setting, ask for. */
export async function chooseModels(
  flags: Flags,
  runtime: ModelRuntime,
  settings: SettingsManager,
): Promise<ModelChoice> {
  if (runtime.replay) {
    // The command that made a recording replays it as it stands, on a machine without its server, key or model file.
    const named = orElse(() => findModelByName(runtime, flags.model ?? "").model, undefined);
    const model = runtime.replay.models.find((recorded) => modelsAreEqual(recorded, named));
    return { model, thinkingLevel: flags.thinking, scopedModels: [], diagnostics: [] };
  }
  const key = flags["api-key"];
  if (key === "") throw new UsageError("--api-key is empty.");
  const named = await namedModel(flags, runtime, settings.current.httpProxy);
  if (key) {
    const [first] = flags.models ?? [];
    const owner = named ?? (first && findModelByName(runtime, first, undefined, { inlineApiKey: true }));
    if (!owner) throw new UsageError("--api-key needs --model.");
    await runtime.setRuntimeApiKey(owner.model.provider, key);
  }
  const patterns = flags.models ?? settings.current.enabledModels ?? [];
  const { scopedModels, diagnostics: unmatched } = await resolveModelScopeWithDiagnostics(patterns, runtime);
  if (flags.models && unmatched[0]) throw new UsageError(`--models: ${unmatched[0].message}`);
  const warnings = [
    ...unmatched.map(({ message }) => `enabledModels: ${message}`),
    ...(named?.warning ? [named.warning] : []),
  ];
  return {
    model: named?.model,
    thinkingLevel: flags.thinking ?? named?.thinkingLevel,
    scopedModels,
    diagnostics: warnings.map((message) => ({ type: "warning", message })),
  };
}

/** Where the flags send a provider, for the session to keep. */
export function addressOf(flags: Flags, model: Model | undefined): SavedChoices["address"] {
  if (flags["base-url"] === undefined || !model) return undefined;
  return { provider: model.provider, url: model.baseUrl, model: model.id };
}

/** The flags, with the `--base-url` that the session had, unless they or the session have named another provider since. */
export function withSavedAddress(
  flags: Flags,
  address: SavedChoices["address"],
  history: SessionManager,
  runtime: ModelRuntime,
): Flags {
  if (!address?.url || flags["base-url"] !== undefined) return flags;
  const { provider, url } = address;
  const last = ownSelection(history, runtime)?.model ?? { provider, modelId: address.model };
  // A server's own id may have a slash too, so only a listed model with a key counts as another provider's.
  const name = flags.model === last.modelId ? undefined : flags.model && splitLevel(flags.model).stem;
  const named =
    name === "local" ? name : runtime.getAvailableSnapshot().find((model) => fullName(model) === name)?.provider;
  const chosen = flags.provider ? findProvider(runtime, flags.provider) : named;
  if ((chosen ?? last.provider) !== provider) return flags;
  const model = flags.model ?? (last.provider === provider ? last.modelId : address.model);
  return { ...flags, "base-url": url, provider: provider === AT_BASE_URL ? undefined : provider, model };
}

/** Returns a function that puts a provider's registration back as it is now. */
export function snapshotProvider(runtime: ModelRuntime, id: string): () => void {
  const config = runtime.getRegisteredProviderConfig(id);
  return () => {
    runtime.unregisterProvider(id);
    if (config) runtime.registerProvider(id, config);
  };
}

async function namedModel(flags: Flags, runtime: ModelRuntime, proxy?: string): Promise<NamedModel | undefined> {
  const { model: name, "base-url": address, "api-key": apiKey } = flags;
  let id = flags.provider === undefined ? undefined : findProvider(runtime, flags.provider);
  if (address !== undefined) {
    if (id) runtime.registerProvider(id, { baseUrl: checkedUrl(address).href });
    else id = registerServer(runtime, checkedUrl(address), name);
  }
  if (name !== undefined) {
    const named = findModelByName(runtime, name, id, { inlineApiKey: apiKey !== undefined });
    return (await modelWithWholeId(runtime, named, name, { apiKey, proxy })) ?? named;
  }
  if (id === undefined) return undefined;

  const provider = runtime.getProvider(id);
  const model = provider?.getDefaultModel();
  if (model && (provider?.builtIn || address)) return { model };
  if (model || !provider?.baseUrl || provider.builtIn?.keyVariables) throw new UsageError("--provider needs --model.");
  const models = await askForModels(runtime, id, provider.baseUrl, { apiKey, proxy });
  runtime.registerProvider(id, { models });
  const [first] = runtime.getModels(id);
  const warning = `The server has ${models.length} models, and the first is used: ${first?.id}. Choose with --model.`;
  return first && { model: first, warning: models.length > 1 ? warning : undefined };
}

/** In `phi3:medium` the end is no thinking level, unless the user's own server has a list that lacks that id. */
async function modelWithWholeId(
  runtime: ModelRuntime,
  { model, thinkingLevel }: NamedModel,
  name: string,
  access: Access,
): Promise<NamedModel | undefined> {
  const provider = runtime.getProvider(model.provider);
  const isLocal = provider?.builtIn && !provider.builtIn.keyVariables && !provider.config.models?.length;
  if (!thinkingLevel || !provider?.baseUrl || !(isLocal || provider.id === AT_BASE_URL)) return undefined;
  const id = model.id + name.slice(name.lastIndexOf(":"));
  if (!name.endsWith(id)) return undefined;
  const served = await askForModels(runtime, provider.id, provider.baseUrl, access).catch(() => undefined);
  if (served?.every((other) => other.id !== id)) return undefined;
  runtime.registerProvider(provider.id, { models: [{ id }] });
  return findModelByName(runtime, id, provider.id);
}

async function askForModels(runtime: ModelRuntime, id: string, url: string, access: Access): Promise<ModelConfig[]> {
  const { servedModels } = await import("../models/served-models.ts");
  return servedModels(url, (await runtime.getAuth(id, { apiKey: access.apiKey }))?.auth ?? {}, access.proxy);
}

/** Makes a provider of a Chat Completions server, and returns its id. */
function registerServer(runtime: ModelRuntime, url: URL, modelName: string | undefined): string {
  if (url.pathname === "/") url.pathname = "/v1";
  // The name is the server's own id, word for word: `openai/gpt-oss-20b` does not name OpenAI here.
  const models = modelName?.trim() ? [{ id: splitLevel(modelName).stem }] : undefined;
  runtime.registerProvider(AT_BASE_URL, { api: "openai-completions", baseUrl: url.href, models });
  return AT_BASE_URL;
}

function checkedUrl(address: string): URL {
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return new URL(address);
  throw new UsageError("--base-url must start with http:// or https://, as in http://localhost:8080/v1.");
}
