import { Text } from "../components/text.ts";

export interface VisualTruncateResult {
  visualLines: readonly string[];
  skippedCount: number;
}

/** Wraps a text, and keeps at most `maxLines` of the rows. */
export function truncateToVisualLines(
  text: string,
  maxLines: number,
  width: number,
  paddingX = 0,
  keep: "start" | "end" = "end",
): VisualTruncateResult {
  const rows = new Text(text, paddingX, 0).render(width);
  const skippedCount = Math.max(0, rows.length - maxLines);
  return { visualLines: keep === "end" ? rows.slice(skippedCount) : rows.slice(0, maxLines), skippedCount };
}
