import type { AgentMessage } from "../../agent/messages.ts";
import { contentText } from "../../ai/types/messages.ts";
import { buildSystemPrompt, buildSystemPromptSections } from "../../resources/system-prompt.ts";
import { checkCustomMessage, ensure, storable } from "../checks.ts";
import type { Scope } from "../scope.ts";
import type { BeforeAgentStartEvent, NormalizedBuildSystemPromptOptions } from "../types.ts";

/** Lets handlers shape one run's system prompt and tools. Returns the messages that they add. */
export async function beforeRun({ dispatch, port, session }: Scope, trigger: AgentMessage): Promise<AgentMessage[]> {
  const about = aboutTrigger(trigger);
  if (!about || !dispatch.has("before_agent_start")) return [];
  const added: AgentMessage[] = [];
  port.runPrompt = port.promptOptions("session");
  // Each handler edits a copy, so one that fails leaves nothing behind.
  let options: NormalizedBuildSystemPromptOptions;
  let toolsBefore: string;

  const describe = (): BeforeAgentStartEvent => {
    options = port.promptOptions("run");
    toolsBefore = options.selectedTools.join();
    return {
      type: "before_agent_start",
      ...about,
      systemPromptOptions: options,
      get systemPrompt() {
        return buildSystemPrompt(options);
      },
    };
  };
  await dispatch.ask("before_agent_start", describe, {
    take(answer) {
      const { message, systemPrompt = options.forceSystemPrompt } = answer ?? {};
      ensure(systemPrompt === undefined || typeof systemPrompt === "string", 'The "systemPrompt" must be a string.');
      if (message) checkCustomMessage(message);
      buildSystemPromptSections(options);
      if (options.selectedTools.join() !== toolsBefore) session.setActiveToolsByName(options.selectedTools);
      port.runPrompt = { ...options, forceSystemPrompt: systemPrompt };
      if (message)
        added.push({ ...storable(message), display: Boolean(message.display), role: "custom", timestamp: Date.now() });
    },
  });
  return added;
}

type Trigger<Event = BeforeAgentStartEvent> = Event extends unknown
  ? Omit<Event, "type" | `systemPrompt${string}`>
  : never;

function aboutTrigger(message: AgentMessage): Trigger | undefined {
  if (message.role === "custom") return { messageType: "custom", message };
  if (message.role !== "user") return undefined;
  const images = typeof message.content === "string" ? [] : message.content.filter((block) => block.type === "image");
  return { messageType: "user", prompt: contentText(message.content), images: images.length > 0 ? images : undefined };
}
