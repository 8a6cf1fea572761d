import { type Component, Container, renderGuarded } from "../component.ts";
import { truncateToWidth } from "../text/slice.ts";
import { visibleWidth } from "../text/width.ts";

/** Sizes are columns in an HStack and rows in a VStack. */
export interface StackEntryOptions {
  /** The size to start from. The default, "auto", is that of the content. */
  basis?: number | "auto";
  /** This child's share of spare room. */
  grow?: number;
  /** This child's share of a shortage. */
  shrink?: number;
  minSize?: number;
  maxSize?: number;
  visible?: (viewport: { width: number; height: number }) => boolean;
}
export interface StackEntry extends StackEntryOptions {
  component: Component;
}
export type StackChild = Component | StackEntry;
export interface StackOptions {
  gap?: number;
  align?: "stretch" | "start" | "center" | "end";
}

function startingSize({ basis, minSize = 0, maxSize = Infinity }: StackEntry, natural: number): number {
  return Math.floor(Math.max(minSize, Math.min(maxSize, typeof basis === "number" ? basis : natural)));
}

abstract class Stack extends Container {
  protected readonly gap: number;
  protected readonly align: StackOptions["align"];
  readonly #options = new WeakMap<Component, StackEntryOptions>();

  constructor(children: StackChild[] = [], { gap = 0, align }: StackOptions = {}) {
    super();
    this.gap = Math.max(0, Math.floor(gap));
    this.align = align;
    for (const child of children) {
      if ("render" in child) this.addChild(child);
      else this.addChild(child.component, child);
    }
  }

  override addChild(component: Component, options: StackEntryOptions = {}): void {
    super.addChild(component);
    this.#options.set(component, options);
  }

  /** Inline drawing has no bottom edge, so the height is endless. */
  protected visibleEntries(width: number): StackEntry[] {
    const entries = this.children.map((component) => ({ ...this.#options.get(component), component }));
    return entries.filter(({ visible }) => visible?.({ width, height: Number.MAX_SAFE_INTEGER }) ?? true);
  }
}

export class VStack extends Stack {
  override render(width: number): string[] {
    return this.visibleEntries(width).flatMap((entry, at) => {
      const lines = renderGuarded(entry.component, width);
      const gap = at === 0 ? 0 : this.gap;
      return Array.from({ length: gap + startingSize(entry, lines.length) }, (_, row) => lines[row - gap] ?? "");
    });
  }
}

export class HStack extends Stack {
  override render(width: number): string[] {
    const columns = this.visibleEntries(width).map((entry) => {
      const natural = renderGuarded(entry.component, width).reduce(
        (most, line) => Math.max(most, visibleWidth(line)),
        0,
      );
      return { entry, size: startingSize(entry, natural) };
    });
    shareOut(columns, width - this.gap * (columns.length - 1));
    const drawn = columns
      .filter(({ size }) => size > 0)
      .map(({ entry, size }) => ({ size, lines: renderGuarded(entry.component, size) }));
    const height = Math.max(0, ...drawn.map(({ lines }) => lines.length));
    const shareAbove = { stretch: 0, start: 0, center: 0.5, end: 1 }[this.align ?? "start"];
    return Array.from({ length: height }, (_, row) => {
      const cells = drawn.map(({ size, lines }) =>
        truncateToWidth(lines[row - Math.floor((height - lines.length) * shareAbove)] ?? "", size, "", true),
      );
      return truncateToWidth(cells.join(" ".repeat(this.gap)), width, "");
    });
  }
}

/** Grows or shrinks the columns towards `room`, one cell at a time, each time the one furthest behind its share. */
function shareOut(columns: { entry: StackEntry; size: number }[], room: number): void {
  const spare = room - columns.reduce((sum, { size }) => sum + size, 0);
  const step = Math.sign(spare);
  const shares = columns.map((column) => {
    const { grow = 0, shrink = 1, minSize = 0, maxSize = Infinity } = column.entry;
    const [weight, most] = step > 0 ? [grow, maxSize - column.size] : [shrink * column.size, column.size - minSize];
    return { column, weight, most, taken: 0 };
  });
  for (let left = Math.abs(spare); left > 0; left--) {
    const open = shares.filter(({ weight, most, taken }) => weight > 0 && taken < most);
    const [next] = open.sort((a, b) => (a.taken + 1) / a.weight - (b.taken + 1) / b.weight);
    if (!next) return;
    next.taken++;
    next.column.size += step;
  }
}
