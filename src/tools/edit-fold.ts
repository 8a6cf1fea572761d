/** A text with some differences ironed out, and the way back to positions in the original. */
export interface Folded {
  text: string;
  original(index: number, side: "start" | "end"): number;
}

export type Fold = (text: string) => Folded;

const LOOKALIKES: [RegExp, string][] = [
  [/[\u2018-\u201b]/, "'"],
  [/[\u201c-\u201f]/, '"'],
  [/[\u2010-\u2015\u2212]/, "-"],
];

// The look-behind keeps a long run of blanks from being scanned once for each of them.
const LOOSE = /\r\n?|(?<![ \t])[ \t]+(?=[\r\n])|\P{M}\p{M}+|[\p{Zs}\u2010-\u2026\u2212\uff01-\uff5e](?<! )/gu;

/** From strict to loose: exact; any line end; also trailing blanks, accents' forms and look-alike punctuation. */
export const FOLDS: Fold[] = [
  (text) => ({ text, original: (index) => index }),
  (text) => fold(text, /\r\n?/g, () => "\n"),
  (text) => fold(text, LOOSE, plainForm),
];

function plainForm(found: string): string {
  if (found.startsWith("\r")) return "\n";
  if (/^[ \t]+$/.test(found)) return "";
  return LOOKALIKES.find(([pattern]) => pattern.test(found))?.[1] ?? found.normalize("NFKC");
}

function fold(source: string, pattern: RegExp, replace: (found: string) => string): Folded {
  const shifts: { end: number; removed: boolean; total: number }[] = [];
  let total = 0;
  const text = source.replace(pattern, (found: string, at: number) => {
    const plain = replace(found);
    if (plain.length !== found.length) {
      const end = at - total + plain.length;
      total += found.length - plain.length;
      shifts.push({ end, removed: plain === "", total });
    }
    return plain;
  });
  return {
    text,
    original(index, side) {
      // Blanks that were dropped at the very edge of a match stay outside it.
      const last = shifts.findLast(
        ({ end, removed }) => end < index || (end === index && (!removed || side === "start")),
      );
      return index + (last?.total ?? 0);
    },
  };
}
