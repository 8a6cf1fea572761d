import { lazyModule } from "../../../base/lazy-module.ts";
import type {
  KeybindingHints,
  MarkdownTransformer,
  MessageRenderer,
  ToolRenderers,
} from "../../../extensions/types/tools.ts";
import type { AgentSession } from "../../../sdk/agent-session.ts";
import { keyHint, keyText } from "../../../tui/keys/hints.ts";
import type { MarkdownTheme } from "../../../tui/markdown/theme.ts";

/** Values that replace those from a session's settings and extensions. */
export interface DisplayOverrides {
  margin?: number;
  cwd?: string;
  showImages?: boolean;
  markdownTheme?: MarkdownTheme;
  transformers?: readonly MarkdownTransformer[];
  toolRenderers?: ToolRenderers;
  messageRenderer?: MessageRenderer;
}

/** What the parts of the transcript need to know to draw themselves. */
export interface DisplayContext {
  readonly session: AgentSession | undefined;
  readonly toolsExpanded: boolean;
  readonly thinkingHidden: boolean;
  readonly hiddenThinkingLabel: string | undefined;
  /** For a part that an extension draws with no session. */
  readonly overrides?: DisplayOverrides;
  requestRender(): void;
  requestReprint(): void;
  /** For a change near the end, which made a printed part `grownBy` lines longer. */
  reprintRecent(grownBy: number): void;
}

/** The parser and the grammars are large, and the first frame needs neither. */
export const richText = lazyModule<typeof import("../../../lazy/rich-text.ts")>("lazy/rich-text");

export const keybindingHints: KeybindingHints = { keyText, keyHint };

export function marginOf(display: DisplayContext): number {
  return display.overrides?.margin ?? display.session?.settingsManager.getOutputPad() ?? 1;
}
