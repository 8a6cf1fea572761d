import { clipped } from "../../../base/text/format.ts";
import { stripControls } from "../../../base/text/terminal-text.ts";
import type { Component } from "../../../tui/component.ts";
import { drawFramed, type Frame, roomInside } from "../../../tui/components/frame.ts";
import { keyText } from "../../../tui/keys/hints.ts";
import { wrapTextWithAnsi } from "../../../tui/text/wrap.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { ThemeBg } from "../../../tui/theme/tokens.ts";
import type { NoticeLevel } from "../../../view/items.ts";

const NOTICES = {
  info: { sign: "·", color: "muted" },
  warning: { sign: "!", color: "warning" },
  error: { sign: "✗", color: "error" },
} as const;
const MAX_NOTICE_LENGTH = 20_000;

/** A component that is drawn again only for a new width, or after `invalidate`. */
export function cachedComponent(draw: (width: number) => readonly string[]): Component {
  let last: { width: number; lines: readonly string[] } | undefined;
  return {
    render(width: number): readonly string[] {
      if (last?.width !== width) last = { width, lines: draw(width) };
      return last.lines;
    },
    invalidate(): void {
      last = undefined;
    },
  };
}

/** Puts `sign` and a space before the first line, and lines the others up with it. */
export function hangingIndent(sign: string, lines: readonly string[]): string[] {
  return lines.map((line, index) => `${index === 0 ? sign : " "} ${line}`);
}

export function noticeLines(text: string, type: NoticeLevel, width: number): string[] {
  const { sign, color } = NOTICES[type] ?? NOTICES.info;
  const shown = clipped(text, MAX_NOTICE_LENGTH);
  const rows = wrapTextWithAnsi(stripControls(shown).trimEnd(), width - 4);
  return ["", ...hangingIndent(sign, rows).map((row) => ` ${theme.fg(color, row)}`)];
}

export function notice(text: string, type: NoticeLevel): Component {
  return cachedComponent((width) => noticeLines(text, type, width));
}

/** A coloured panel with an icon in its margin, after an empty line. `draw` is told how much room there is. */
export function panel(
  { sign, background, margin, width }: { sign: string; background: ThemeBg; margin: number; width: number },
  draw: (room: number) => readonly string[],
): string[] {
  const frame: Frame = { paddingX: margin, paddingY: 0, background: (text) => theme.bg(background, text) };
  const lines = draw(Math.max(1, roomInside(frame, width) - 2));
  return lines.length > 0 ? ["", ...drawFramed(frame, width, hangingIndent(sign, lines))] : [];
}

export function duration(ms: number): string {
  // From here on, tenths would round up to "10.0s".
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function expandHint(): string {
  const key = keyText("app.tools.expand");
  return key && ` (${key} to expand)`;
}

/** A copy without control codes in any string, for an extension's renderer, whose own colours must still pass. */
export function withoutControls<Value>(value: Value, copies = new Map<unknown, unknown>()): Value {
  if (typeof value === "string") return stripControls(value) as Value;
  const isData = Array.isArray(value) || (value && Object.getPrototypeOf(value) === Object.prototype);
  if (!isData) return value;
  if (copies.has(value)) return copies.get(value) as Value;
  const copy = (Array.isArray(value) ? [...value] : { ...value }) as Record<string, unknown>;
  copies.set(value, copy);
  for (const key of Object.keys(copy)) copy[key] = withoutControls(copy[key], copies);
  return copy as Value;
}
