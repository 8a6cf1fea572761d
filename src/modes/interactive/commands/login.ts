import { messageOf, UsageError } from "../../../base/errors.ts";
import { LOCAL_MODEL_SIZE, localModel } from "../../../models/local/model.ts";
import { findProvider } from "../../../models/model-name.ts";
import type { Provider } from "../../../models/provider.ts";
import { fuzzyFilter } from "../../../tui/text/fuzzy.ts";
import type { App } from "../app.ts";
import { useModel } from "./model.ts";
import { ask, pick } from "./picker.ts";

export async function login(app: App, name: string): Promise<void> {
  const { modelRuntime } = app.session;
  // The error of a name that matches nothing would quote it, and it may be a key.
  const named = modelRuntime.getProviders().find(({ id }) => id.toLowerCase() === name.toLowerCase());
  if (name && !named) throw new UsageError("That is not a provider. Use /login alone, which lists them.");
  const provider = named ?? (await pickProvider(app, "Store a key for", [...modelRuntime.getProviders()]));
  const key = provider && (await app.input(`API key for ${provider.name}`, "", { masked: true }));
  if (!provider || key === undefined) return;
  await modelRuntime.login(provider.id, "api_key", { prompt: async () => key });
  app.notify(`Stored the key of ${provider.name} in auth.json`);
  const model = hasUsableModel(app) ? undefined : provider.getDefaultModel();
  if (model) await useModel(app, { model }, true);
}

export async function logout(app: App, name: string): Promise<void> {
  const { modelRuntime } = app.session;
  const stored = (await modelRuntime.listCredentials()).map(({ providerId: id }) => ({
    id,
    name: modelRuntime.getProvider(id)?.name ?? id,
  }));
  if (stored.length === 0) return app.notify("No key is stored. Keys in variables and models.json are set there.");
  const id = name ? findProvider(modelRuntime, name) : (await pickProvider(app, "Remove the key of", stored))?.id;
  if (!id) return;
  const removed = await modelRuntime.logout(id);
  const { label } = modelRuntime.getProviderAuthStatus(id);
  const left = label ? `. It still has one from ${label}` : "";
  app.notify(`${removed ? "Removed the stored key" : "There is no stored key"} of ${id}${left}`);
}

/** Asks until there is a model, or the user declines. */
export async function offerFirstModel(app: App): Promise<void> {
  while (!hasUsableModel(app)) {
    const method = await ask(app, "Pinion needs a model", "", [
      { value: "key", label: "Enter an API key", detail: "Anthropic, OpenAI, Google and others" },
      { value: "local", label: "Use the local model", detail: `no key; downloads ${LOCAL_MODEL_SIZE}` },
    ]);
    if (!method) return app.notify("No model is set up. Use /login to enter a key, or /model.");
    await (method === "key" ? login(app, "") : useLocalModel(app)).catch((thrown) =>
      app.notify(messageOf(thrown), "error"),
    );
  }
}

async function useLocalModel(app: App): Promise<void> {
  const model = localModel();
  const terms = `${model.name} runs on this machine. Your first prompt downloads ${LOCAL_MODEL_SIZE}, once.`;
  const agreed = await ask(app, "Use the local model?", terms, [
    { value: false, label: "Go back" },
    { value: true, label: "Use it" },
  ]);
  if (agreed) await useModel(app, { model }, true);
}

function hasUsableModel({ session: { model, modelRuntime } }: App): boolean {
  return model !== undefined && modelRuntime.hasConfiguredAuth(model.provider);
}

async function pickProvider<Item extends Pick<Provider, "id" | "name">>(
  app: App,
  title: string,
  providers: Item[],
): Promise<Item | undefined> {
  const choice = await pick(app, {
    title,
    items: (query) => fuzzyFilter(providers, query, ({ id, name }) => `${name} ${id}`),
    row({ id, name }) {
      const { label } = app.session.modelRuntime.getProviderAuthStatus(id);
      return { label: name, detail: label && `has a key from ${label}` };
    },
  });
  return choice?.item;
}
