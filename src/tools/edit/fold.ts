/** A text with some differences normalised, and the way back to positions in the original. */
export interface Folded {
  text: string;
  original(index: number, side: "start" | "end"): number;
}

type Fold = (text: string) => Folded;

const BLOCK_LENGTH = 16_384;

const LOOKALIKES: [RegExp, string][] = [
  [/[\u2018-\u201b]/, "'"],
  [/[\u201c-\u201f]/, '"'],
  [/[\u2010-\u2015\u2212]/, "-"],
];

// The look-behind keeps a long run of blanks from being scanned once for each of them. Accents are limited as
// in Unicode's stream-safe format, since normalising sorts them in quadratic time.
const LOOSE = /(?<![ \t])[ \t]+(?=\n)|\P{M}\p{M}{1,30}|[\p{Zs}\u2010-\u2026\u2212\uff01-\uff5e](?<! )/gu;
/** Stretches that may hold something loose. Finding them first is far quicker than testing every character. */
const SUSPECT = /(?<![ \t])[ \t]+\n|[\t\n -~]?[^\t\n -~]+/g;

export const foldLoosely: Fold = (text) => inBlocks(text, (block) => foldLookAlikes(foldLineEnds(block)));

/** From strict to loose: exact; any line end; also trailing blanks, accents' forms and look-alike punctuation. */
export const FOLDS: Fold[] = [
  (text) => ({ text, original: (index) => index }),
  (text) => inBlocks(text, foldLineEnds),
  foldLoosely,
];

/** A fold's way back can cost many times its text, so it is made again for the one block that is asked about. */
function inBlocks(source: string, fold: Fold): Folded {
  const blocks: { from: number; to: number; at: number }[] = [];
  let text = "";
  for (let from = 0; from < source.length; ) {
    const to = source.indexOf("\n", from + BLOCK_LENGTH) + 1 || source.length;
    blocks.push({ from, to, at: text.length });
    text += fold(source.slice(from, to)).text;
    from = to;
  }
  let latest: { from: number; folded: Folded } | undefined;
  return {
    text,
    original(index, side) {
      const block = blocks.findLast(({ at }) => at < index || (at === index && side === "start"));
      if (!block) return 0;
      const { from, to, at } = block;
      if (latest?.from !== from) latest = { from, folded: fold(source.slice(from, to)) };
      return from + latest.folded.original(index - at, side);
    },
  };
}

function foldLineEnds(source: string): Folded {
  return {
    text: source.split("\r\n").join("\n").replaceAll("\r", "\n"),
    original(index) {
      let position = index;
      for (let at = source.indexOf("\r\n"); at >= 0 && at < position; at = source.indexOf("\r\n", at + 2)) position++;
      return position;
    },
  };
}

function plainForm(found: string): string {
  if (/^[ \t]+$/.test(found)) return "";
  return LOOKALIKES.find(([pattern]) => pattern.test(found))?.[1] ?? found.normalize("NFKC");
}

function foldLookAlikes(source: Folded): Folded {
  const shifts: { end: number; removed: boolean; total: number }[] = [];
  let total = 0;
  const foldOne = (found: string, at: number): string => {
    const plain = plainForm(found);
    if (plain.length !== found.length) {
      const end = at - total + plain.length;
      total += found.length - plain.length;
      shifts.push({ end, removed: plain === "", total });
    }
    return plain;
  };
  const text = source.text.replace(SUSPECT, (stretch: string, start: number) =>
    stretch.replace(LOOSE, (found: string, at: number) => foldOne(found, start + at)),
  );
  return {
    text,
    original(index, side) {
      // Blanks that were dropped at the very edge of a match stay outside it.
      const last = shifts.findLast(
        ({ end, removed }) => end < index || (end === index && (!removed || side === "start")),
      );
      return source.original(index + (last?.total ?? 0), side);
    },
  };
}
