import type { VNode } from "preact";

export interface DiffRow {
  sign: string;
  number: string;
  text: string;
}

const KINDS: Record<string, string> = { "+": "added", "-": "removed" };

/** Reads the edit tool's diff, where each line has a sign and its number, and a gap has neither. */
export function diffRows(diff: string): DiffRow[] {
  return diff.split("\n").map((line) => {
    const [, sign = " ", number = "", text = line] = /^([-+ ]) *(\d+) (.*)$/s.exec(line) ?? [];
    return { sign, number, text };
  });
}

export function DiffCount({ rows }: { rows: DiffRow[] }): VNode {
  const count = (wanted: string): number => rows.filter(({ sign }) => sign === wanted).length;
  return (
    <span class="diff-count">
      <span class="added">+{count("+")}</span> <span class="removed">−{count("-")}</span>
    </span>
  );
}

export function Diff({ rows }: { rows: DiffRow[] }): VNode {
  const isGap = ({ number, text }: DiffRow): boolean => !number && text.trim() === "...";
  const inner = rows.filter((row, index) => !isGap(row) || (index > 0 && index < rows.length - 1));
  return (
    <div class="diff">
      {inner.map((row) => (
        <div class={`diff-row ${KINDS[row.sign] ?? ""}`}>
          <span class="diff-number">{isGap(row) ? "⋯" : row.number}</span>
          <span class="diff-sign">{row.sign}</span>
          <span>{isGap(row) ? "" : row.text}</span>
        </div>
      ))}
    </div>
  );
}
