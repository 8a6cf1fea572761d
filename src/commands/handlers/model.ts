import type { Model } from "../../ai/model.ts";
import { UsageError } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import type { MODEL_COMMANDS } from "../../protocol/commands/model.ts";
import type { Handlers } from "../handler.ts";

/** A model as a client may see it. Its headers can hold a key. */
export function publicModel({ headers: _headers, ...model }: Model): Model {
  return model;
}

export const modelHandlers: Handlers<keyof typeof MODEL_COMMANDS> = {
  async set_model({ provider, modelId }, { session }) {
    const owner = session.modelRuntime.getProvider(provider);
    // A built-in provider has models that are newer than the catalog.
    const model =
      session.modelRuntime.getModel(provider, modelId) ?? (owner?.builtIn && owner.getUnlistedModel(modelId));
    if (!model) {
      const name = `${provider}/${modelId}`;
      const known = (await session.modelRuntime.getAvailable()).map(({ provider, id }) => `${provider}/${id}`);
      throw new UsageError(`Model not found: ${name}.${didYouMean(name, known)}`);
    }
    await session.setModel(model);
    return publicModel(model);
  },
  async cycle_model(_, { session }) {
    const next = await session.cycleModel();
    return next ? { ...next, model: publicModel(next.model) } : null;
  },
  get_available_models: async (_, { session }) => ({
    models: (await session.modelRuntime.getAvailable()).map(publicModel),
  }),
  set_thinking_level: ({ level }, { session }) => session.setThinkingLevel(level),
  cycle_thinking_level(_, { session }) {
    const level = session.cycleThinkingLevel();
    return level ? { level } : null;
  },
  get_available_thinking_levels: (_, { session }) => ({ levels: session.getAvailableThinkingLevels() }),
};
