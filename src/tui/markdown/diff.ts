import { diffWordsWithSpace } from "diff";
import { stripControls } from "../../base/text/terminal-text.ts";
import { theme } from "../theme/current.ts";

/** A theme is one. */
export interface DiffPalette {
  fg(color: "toolDiffAdded" | "toolDiffRemoved" | "toolDiffContext", text: string): string;
  inverse(text: string): string;
}

export interface RenderDiffOptions {
  /** Accepted, as in Pi; the colours do not depend on it. */
  filePath?: string;
  palette?: DiffPalette;
}

const GUTTER = /^[-+] *\d* ?\s*/;
/** In the lines' signs: a lone removed line, and then a lone added one. */
const ONE_FOR_ONE = /(?<!-)-\+(?!\+)/g;
const MAX_CHANGED_WORDS = 40;

/** Colours the edit tool's numbered diff. Where one line replaces one other, the words that differ stand out. */
export function renderDiff(diffText: string, { palette = theme }: RenderDiffOptions = {}): string {
  const lines = stripControls(diffText).replaceAll("\t", "   ").split("\n");
  const signs = lines.map((line) => (/^[-+]/.test(line) ? line[0] : " ")).join("");
  for (const { index } of signs.matchAll(ONE_FOR_ONE)) {
    lines.splice(index, 2, ...markChangedWords(lines[index] ?? "", lines[index + 1] ?? "", palette));
  }
  const color = (sign: string | undefined): Parameters<DiffPalette["fg"]>[0] => {
    if (sign === "+") return "toolDiffAdded";
    return sign === "-" ? "toolDiffRemoved" : "toolDiffContext";
  };
  return lines.map((line, index) => palette.fg(color(signs[index]), line)).join("\n");
}

function markChangedWords(removed: string, added: string, palette: DiffPalette): [string, string] {
  let before = GUTTER.exec(removed)?.[0] ?? "";
  let after = GUTTER.exec(added)?.[0] ?? "";
  const parts = diffWordsWithSpace(removed.slice(before.length), added.slice(after.length), {
    maxEditLength: MAX_CHANGED_WORDS,
  });
  if (!parts) return [removed, added];
  for (const part of parts) {
    const text = part.added || part.removed ? palette.inverse(part.value) : part.value;
    if (!part.added) before += text;
    if (!part.removed) after += text;
  }
  return [before, after];
}
