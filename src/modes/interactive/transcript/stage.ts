import { lazyModule } from "../../../base/lazy-module.ts";
import type { KeybindingHints } from "../../../extensions/types/render.ts";
import type { AgentSession } from "../../../runtime/agent-session.ts";
import { keyHint, keyText } from "../../../tui/keys/hints.ts";

/** What the parts of the transcript need to know to draw themselves. */
export interface Stage {
  readonly session: AgentSession | undefined;
  readonly toolsExpanded: boolean;
  readonly thinkingHidden: boolean;
  readonly hiddenThinkingLabel: string | undefined;
  requestRender(): void;
  requestReprint(): void;
}

/** The parser and the grammars are large, and the first frame needs neither. */
export const richText = lazyModule<typeof import("../../../lazy/rich-text.ts")>("lazy/rich-text");

export const keybindingHints: KeybindingHints = { keyText, keyHint };

export function marginOf(stage: Stage): number {
  return stage.session?.settingsManager.getOutputPad() ?? 1;
}
