import { type Component, renderGuarded } from "../component.ts";
import { CLOSE_LINK } from "../text/escapes.ts";
import { sliceByColumn, truncateToWidth } from "../text/slice.ts";
import { visibleWidth } from "../text/width.ts";
import type { Size } from "./renderer.ts";
import { RESET } from "./safe-line.ts";

/** How much of the free room goes above, and to the left. */
const ANCHORS = {
  "top-left": [0, 0],
  "top-center": [0, 0.5],
  "top-right": [0, 1],
  "left-center": [0.5, 0],
  center: [0.5, 0.5],
  "right-center": [0.5, 1],
  "bottom-left": [1, 0],
  "bottom-center": [1, 0.5],
  "bottom-right": [1, 1],
} as const;
const DEFAULT_WIDTH = 80;

export type OverlayAnchor = keyof typeof ANCHORS;
/** Cells, or a share of the screen. */
export type SizeValue = number | `${number}%`;

export interface OverlayMargin {
  top?: number;
  right?: number;
  bottom?: number;
  left?: number;
}

export interface OverlayOptions {
  width?: SizeValue;
  minWidth?: number;
  maxHeight?: SizeValue;
  anchor?: OverlayAnchor;
  offsetX?: number;
  offsetY?: number;
  /** Takes the place of the anchor. A percentage is of the free room, so "50%" centres. */
  row?: SizeValue;
  col?: SizeValue;
  margin?: OverlayMargin | number;
  /** Asked before each frame. */
  visible?: (termWidth: number, termHeight: number) => boolean;
  /** Leaves the focus where it is. */
  nonCapturing?: boolean;
}

export interface OverlayBounds extends Size {
  row: number;
  col: number;
}

function cells(value: SizeValue | undefined, whole: number): number | undefined {
  const count = typeof value === "string" ? (Number.parseFloat(value) * whole) / 100 : value;
  return count === undefined || Number.isNaN(count) ? undefined : Math.floor(count);
}

function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, Math.floor(value)));
}

/** Where an overlay starts along one axis, given the margin before it and the room that it leaves free. */
function place(at: SizeValue | undefined, share: number, offset: number, margin: number, free: number): number {
  const wanted = typeof at === "number" ? at : margin + (cells(at, free) ?? free * share);
  return clamp(wanted + offset, margin, margin + free);
}

/** Draws a component over `screen`, which has a line for every row. */
export function drawOverlay(
  screen: string[],
  size: Size,
  component: Component,
  options: OverlayOptions,
): OverlayBounds {
  const margin = (side: keyof OverlayMargin, whole: number): number =>
    clamp((typeof options.margin === "number" ? options.margin : options.margin?.[side]) ?? 0, 0, whole - 1);
  const [top, left] = [margin("top", size.height), margin("left", size.width)];
  const across = Math.max(1, size.width - left - margin("right", size.width));
  const down = Math.max(1, size.height - top - margin("bottom", size.height));
  const width = clamp(Math.max(cells(options.width, size.width) ?? DEFAULT_WIDTH, options.minWidth ?? 0), 1, across);
  const lines = renderGuarded(component, width).slice(0, clamp(cells(options.maxHeight, size.height) ?? down, 1, down));
  const [above, before] = ANCHORS[options.anchor ?? "center"] ?? ANCHORS.center;
  const row = place(options.row, above, options.offsetY ?? 0, top, down - lines.length);
  const col = place(options.col, before, options.offsetX ?? 0, left, across - width);
  for (const [at, line] of lines.entries())
    screen[row + at] = compositeTuiLine(screen[row + at] ?? "", line, col, width, size.width);
  return { row, col, width, height: lines.length };
}

/** Lays one line over part of another. Half of a wide character becomes a space, and no style crosses an edge. */
export function compositeTuiLine(
  baseLine: string,
  overlayLine: string,
  startCol: number,
  overlayWidth: number,
  totalWidth: number,
): string {
  const endCol = startCol + overlayWidth;
  const halved = " ".repeat(Math.max(0, visibleWidth(sliceByColumn(baseLine, 0, endCol)) - endCol));
  return [
    truncateToWidth(baseLine, startCol, "", true),
    truncateToWidth(overlayLine, overlayWidth, "", true),
    halved + sliceByColumn(baseLine, endCol, totalWidth - endCol, true),
  ].join(RESET + CLOSE_LINK);
}
