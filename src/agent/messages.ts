import type { Message } from "../ai/types/messages.ts";

/**
 * A program adds its own kinds of message by merging into this interface, and turns them into something that a model
 * reads, or drops them, in `convertToLlm`.
 */
// biome-ignore lint/suspicious/noEmptyInterface: declaration merging fills it
export interface CustomAgentMessages {}

/**
 * The kinds that sessions add. They are not merged into the interface above, because the compiler loses a program's
 * additions when one interface is extended through two different modules.
 */
// biome-ignore lint/suspicious/noEmptyInterface: declaration merging fills it
export interface SessionMessages {}

export type AgentMessage =
  Message | SessionMessages[keyof SessionMessages] | CustomAgentMessages[keyof CustomAgentMessages];

const LLM_ROLES: readonly string[] = ["system", "user", "assistant", "toolResult"];

export function isLlmMessage(message: AgentMessage): message is Message {
  return LLM_ROLES.includes(message.role);
}
