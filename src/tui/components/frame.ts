import { applyBackgroundToLine } from "../text/style-state.ts";
import { padToWidth } from "../text/width.ts";

export interface Frame {
  paddingX: number;
  paddingY: number;
  background?: (text: string) => string;
}

/** The padding gives way when it would leave no room for a wide character. */
export function marginOf({ paddingX }: Frame, width: number): number {
  return Math.max(0, Math.min(paddingX, Math.floor((width - 2) / 2)));
}

export function roomInside(frame: Frame, width: number): number {
  return Math.max(1, width - 2 * marginOf(frame, width));
}

/** Puts lines inside the frame's padding, on its background. */
export function drawFramed(frame: Frame, width: number, lines: readonly string[]): string[] {
  const margin = " ".repeat(marginOf(frame, width));
  if (lines.length === 0) return [];
  const { background } = frame;
  const fill = (line: string): string =>
    background ? applyBackgroundToLine(line, width, background) : padToWidth(line, width);
  const edge = Array.from({ length: frame.paddingY }, () => fill(""));
  return [...edge, ...lines.map((line) => fill(margin + line)), ...edge];
}
