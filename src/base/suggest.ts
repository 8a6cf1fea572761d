import { closest, distance } from "fastest-levenshtein";

/** A sentence, with a leading space, that offers the nearest of `known`. Empty when none is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  const candidates = [...known];
  if (candidates.length === 0) return "";
  const nearest = closest(name, candidates);
  return distance(name, nearest) <= Math.max(2, name.length / 2) ? ` Did you mean "${nearest}"?` : "";
}
