import type { Tokens } from "marked";
import { visibleWidth } from "../text/width.ts";
import { wrapTextWithAnsi } from "../text/wrap.ts";
import { renderInline } from "./inline.ts";
import type { MarkdownStyle } from "./theme.ts";

const MIN_COLUMN_WIDTH = 4;

export function renderTable(table: Tokens.Table, width: number, style: MarkdownStyle): string[] {
  const text = (cell: Tokens.TableCell): string => renderInline(cell.tokens, style).replace(/<br ?\/?>/gi, "\n");
  const header = table.header.map((cell) => style.theme.bold(text(cell)));
  const body = table.rows.map((row) => row.map(text));
  const wanted = header.map((_, column) =>
    [header, ...body]
      .flatMap((row) => (row[column] ?? "").split("\n"))
      .reduce((widest, line) => Math.max(widest, visibleWidth(line)), 1),
  );
  const widths = shareWidth(wanted, width - 3 * header.length - 1);
  if (!widths) return renderRecords(header, body, width);

  const rule = (left: string, middle: string, right: string): string =>
    style.plain(left + widths.map((cells) => "─".repeat(cells + 2)).join(middle) + right);
  const bar = style.plain("│");
  const draw = (row: string[]): string[] => {
    const cells = widths.map((cells, column) => wrapTextWithAnsi(row[column] ?? "", cells));
    return Array.from({ length: Math.max(...cells.map((lines) => lines.length)) }, (_, line) => {
      const parts = widths.map((room, column) => align(cells[column]?.[line] ?? "", room, table.align[column]));
      return `${bar} ${parts.join(` ${bar} `)} ${bar}`;
    });
  };
  const rows = body.map(draw);
  const divider = rule("├", "┼", "┤");
  const wraps = rows.some((lines) => lines.length > 1);
  const divided = rows.flatMap((lines, index) => (wraps || index === 0 ? [divider, ...lines] : lines));
  return [rule("┌", "┬", "┐"), ...draw(header), ...divided, rule("└", "┴", "┘")];
}

/** Narrow columns get all that they want, and the wide ones share the rest evenly. */
function shareWidth(wanted: number[], available: number): number[] | undefined {
  const widths = [...wanted];
  let left = available;
  const narrowFirst = [...wanted.entries()].sort((a, b) => a[1] - b[1]);
  for (const [rank, [column, want]] of narrowFirst.entries()) {
    const given = Math.min(want, Math.floor(left / (wanted.length - rank)));
    if (given < Math.min(want, MIN_COLUMN_WIDTH)) return undefined;
    widths[column] = given;
    left -= given;
  }
  return widths;
}

function align(text: string, width: number, side: Tokens.TableCell["align"] | undefined): string {
  const spare = Math.max(0, width - visibleWidth(text));
  const before = { left: 0, center: Math.floor(spare / 2), right: spare }[side ?? "left"];
  return " ".repeat(before) + text + " ".repeat(spare - before);
}

/** Where the columns do not fit, each row becomes a list of "heading: value". */
function renderRecords(header: string[], body: string[][], width: number): string[] {
  const records = body.map((row) => row.map((cell, column) => `${header[column]}: ${cell}`).join("\n"));
  return wrapTextWithAnsi(records.join("\n\n") || header.join("\n"), width);
}
