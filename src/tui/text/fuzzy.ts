/** A lower score is a better match. */
export interface FuzzyMatch {
  matches: boolean;
  score: number;
}

const WORD_SEPARATORS = " -_./:\\";
const BONUS = { whole: 100, wordStart: 10, adjacent: 8 };
const COST = { skipped: 2, offset: 0.1 };

/** Whether the query's characters occur in the text in order, in any letter case. */
export function fuzzyMatch(query: string, text: string): FuzzyMatch {
  const wanted = query.toLowerCase();
  const within = text.toLowerCase();
  // The first occurrence of each character may miss a better, unbroken match further on.
  const from = Math.max(0, within.indexOf(wanted));
  let score = wanted && wanted === within ? -BONUS.whole : 0;
  let after: number | undefined;
  for (const character of wanted) {
    const at = within.indexOf(character, after ?? from);
    if (at < 0) return { matches: false, score: 0 };
    if (after === undefined) score += at * COST.offset;
    else score += at === after ? -BONUS.adjacent : (at - after) * COST.skipped;
    if (at === 0 || WORD_SEPARATORS.includes(within.charAt(at - 1))) score -= BONUS.wordStart;
    after = at + character.length;
  }
  return { matches: true, score };
}

/** The items that match every word of the query, best first. Ties keep their order. */
export function fuzzyFilter<T>(
  items: T[],
  query: string,
  getText: (item: T) => string,
  getPenalty?: (item: T) => number,
): T[] {
  const words = query.split(/[\s/]+/).filter(Boolean);
  if (words.length === 0) return items;
  const ranked: { item: T; score: number }[] = [];
  for (const item of items) {
    const text = getText(item);
    const results = words.map((word) => fuzzyMatch(word, text));
    if (!results.every((result) => result.matches)) continue;
    ranked.push({ item, score: results.reduce((sum, result) => sum + result.score, getPenalty?.(item) ?? 0) });
  }
  return ranked.sort((a, b) => a.score - b.score).map(({ item }) => item);
}
