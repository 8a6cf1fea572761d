import type { Compat } from "../compat.ts";
import { geminiFamily } from "../families.ts";
import type { Model } from "../model.ts";
import { chatFamily, resolveCompat } from "../providers/servers.ts";

const USUAL: Compat = { supportsStore: true, supportsReasoningEffort: true, supportsUsageInStreaming: true };

export function compatOf(model: Model): Compat {
  const { requiresThoughtSignature } = geminiFamily(model.id).compat;
  return resolveCompat(model, { ...USUAL, requiresThoughtSignature, ...chatFamily(model)?.compat });
}
