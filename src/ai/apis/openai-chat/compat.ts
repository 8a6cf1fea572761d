import { geminiFamily } from "../../providers/families.ts";
import { chatFamily, resolveCompat } from "../../providers/servers.ts";
import type { Compat } from "../../types/compat.ts";
import type { Model } from "../../types/model.ts";

const USUAL: Compat = { supportsStore: true, supportsReasoningEffort: true, supportsUsageInStreaming: true };

export function compatOf(model: Model): Compat {
  const { requiresThoughtSignature } = geminiFamily(model.id).compat;
  return resolveCompat(model, { ...USUAL, requiresThoughtSignature, ...chatFamily(model)?.compat });
}
