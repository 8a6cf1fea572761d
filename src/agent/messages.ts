import type { Message } from "../ai/messages.ts";

/**
 * A program adds its own kinds of message by merging into this interface, and turns them into something that a model
 * reads, or drops them, in `convertToLlm`.
 */
// biome-ignore lint/suspicious/noEmptyInterface: declaration merging fills it
export interface CustomAgentMessages {}

export type AgentMessage = Message | CustomAgentMessages[keyof CustomAgentMessages];
