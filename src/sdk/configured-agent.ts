import { Agent as BareAgent, type AgentOptions as BareAgentOptions } from "../agent/agent.ts";
import { NO_MODEL } from "../agent/state.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { chooseInitialModel, noModelError } from "../models/initial-model.ts";
import { ModelRuntime } from "../models/model-runtime.ts";
import { configuredStream } from "../session/create-agent.ts";

export type AgentOptions = Partial<BareAgentOptions>;

/** The loop. Without a `streamFn`, it asks the user's configured providers, and by default their default model. */
export class Agent extends BareAgent {
  constructor(options: AgentOptions = {}) {
    const { streamFn } = options;
    super(streamFn ? { ...options, streamFn } : withConfiguredModel(options));
  }
}

function withConfiguredModel(options: AgentOptions): BareAgentOptions {
  const settings = SettingsManager.create(process.cwd());
  settings.assertValid();
  const models = new ModelRuntime();
  const stream = configuredStream(models, settings);
  return {
    ...options,
    initialState: {
      ...options.initialState,
      model: chooseInitialModel(models, settings, { ...options.initialState }).model,
    },
    streamFn(model, context, streamOptions) {
      if (model === NO_MODEL) throw noModelError();
      return stream(model, context, streamOptions);
    },
  };
}
