import type { AgentMessage } from "../../agent/messages.ts";
import { type ModelStage, rewriteMessages } from "../../agent/model-stages.ts";
import type { SettingsManager } from "../../config/settings-manager.ts";

const NOTE = { type: "text", text: "(An image was left out, because the settings block images.)" } as const;

export function blockImages(settings: SettingsManager): ModelStage {
  return rewriteMessages((messages) => (settings.current.images.blockImages ? messages.map(withoutImages) : undefined));
}

function withoutImages(message: AgentMessage): AgentMessage {
  if (message.role !== "user" && message.role !== "toolResult") return message;
  if (typeof message.content === "string" || message.content.every(({ type }) => type === "text")) return message;
  return { ...message, content: message.content.map((block) => (block.type === "image" ? NOTE : block)) };
}
