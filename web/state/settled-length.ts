const FENCE = /^\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;
/** After a blank line, only an indented line or a list's item, perhaps half written, can belong to the block before. */
const NEW_BLOCK = /^(?![-*+](?:\s|$)|\d+(?:[.)](?:\s|$)|$))\S/;

/** How much of a growing Markdown text is whole blocks, which no later piece can change. */
export function settledLength(text: string): number {
  let settled = 0;
  let fence = "";
  let isAfterBlank = false;
  for (const { 0: wholeLine, index } of text.matchAll(/[^\n]*(?:\n|$)/g)) {
    if (!fence && isAfterBlank && NEW_BLOCK.test(wholeLine)) settled = index;
    const line = wholeLine.trimEnd();
    const [, marks = "", rest] = FENCE.exec(line) ?? [];
    if (!fence) fence = marks;
    else if (marks.startsWith(fence) && !rest) fence = "";
    isAfterBlank = line === "";
  }
  return settled;
}
