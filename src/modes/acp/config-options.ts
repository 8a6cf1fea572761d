import type { SessionConfigOption, SetSessionConfigOptionRequest } from "@agentclientprotocol/sdk";
import type { Model } from "../../ai/types/model.ts";
import { UsageError } from "../../base/errors.ts";
import { didYouMean } from "../../base/text/suggest.ts";
import { fullName } from "../../models/model-name.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";

/** The menus that an editor shows beside the prompt. */
export function configOptionsOf(session: AgentSession): SessionConfigOption[] {
  const model: SessionConfigOption = {
    id: "model",
    name: "Model",
    category: "model",
    type: "select",
    currentValue: session.model ? fullName(session.model) : "",
    options: [...modelsOf(session).keys()].map((value) => ({ value, name: value })),
  };
  const thinking: SessionConfigOption = {
    id: "thinking",
    name: "Thinking",
    category: "thought_level",
    type: "select",
    currentValue: session.thinkingLevel,
    options: session.getAvailableThinkingLevels().map((value) => ({ value, name: value })),
  };
  return session.supportsThinking() ? [model, thinking] : [model];
}

export async function applyConfigOption(
  session: AgentSession,
  { configId, value }: SetSessionConfigOptionRequest,
): Promise<void> {
  const pick = <T>(offered: Map<string, T>): T => {
    const chosen = offered.get(String(value));
    if (chosen) return chosen;
    throw new UsageError(
      `"${value}" is not a choice for ${configId}.${didYouMean(String(value), [...offered.keys()])}`,
    );
  };
  if (configId === "model") return session.setModel(pick(modelsOf(session)));
  if (configId !== "thinking") throw new UsageError(`Unknown option "${configId}". There are "model" and "thinking".`);
  session.setThinkingLevel(pick(new Map(session.getAvailableThinkingLevels().map((level) => [level, level]))));
}

/** Those of `--models` or `enabledModels`, or else all that have a key. The current one is always among them. */
function modelsOf({ model, scopedModels, modelRuntime }: AgentSession): Map<string, Model> {
  const offered = scopedModels.length > 0 ? scopedModels.map((one) => one.model) : modelRuntime.getAvailableSnapshot();
  return new Map([...offered, ...(model ? [model] : [])].map((one) => [fullName(one), one]));
}
