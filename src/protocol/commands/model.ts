import { ThinkingLevel } from "../messages.ts";
import { array, boolean, named, nullable, object, string } from "../schema.ts";
import { Model } from "../values.ts";
import type { CommandRows } from "./row.ts";

export const MODEL_COMMANDS = {
  set_model: {
    doc: "Chooses the model, from the next request on.",
    order: "write",
    params: { provider: string, modelId: string },
    result: Model,
  },
  cycle_model: {
    doc: "Moves to the next model. The result is `null` when there is no other.",
    order: "write",
    result: nullable(named("ModelCycle", object({ model: Model, thinkingLevel: ThinkingLevel, isScoped: boolean }))),
  },
  get_available_models: {
    doc: "Lists the models that have a key, or need none.",
    order: "read",
    result: object({ models: array(Model) }),
  },
  set_thinking_level: {
    doc: "Sets how much the model reasons. A level that it lacks becomes the nearest that it has.",
    order: "write",
    params: { level: ThinkingLevel },
  },
  cycle_thinking_level: {
    doc: "Moves to the next thinking level. The result is `null` when the model does not reason.",
    order: "write",
    result: nullable(named("ThinkingCycle", object({ level: ThinkingLevel }))),
  },
  get_available_thinking_levels: {
    doc: "Lists the current model's thinking levels.",
    order: "read",
    result: object({ levels: array(ThinkingLevel) }),
  },
} as const satisfies CommandRows;
