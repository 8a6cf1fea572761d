import { closest, distance } from "fastest-levenshtein";

/** A sentence, with a leading space, that offers the nearest of `known`. Empty when none is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const candidates = [...known];
  if (candidates.length === 0) return "";
  // Swapped letters count as two edits, but are the commonest typo.
  const letters = (word: string): string => [...word].sort().join("");
  const swapped = candidates.filter((other) => other.length === name.length && letters(other) === letters(name));
  const nearest = closest(name, swapped.length > 0 ? swapped : candidates);
  return distance(name, nearest) <= Math.max(2, name.length / 2) ? ` Did you mean "${nearest}"?` : "";
}
