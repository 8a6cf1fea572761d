import { closest, distance } from "fastest-levenshtein";

/** A sentence, with a leading space, that offers the nearest of `known`. Empty when none is near. */
export function didYouMean(name: string, known: Iterable<string>): string {
  // Of two that are equally near, the one of the same length is likelier: two letters were swapped.
  const candidates = [...known].sort((a, b) => Math.abs(a.length - name.length) - Math.abs(b.length - name.length));
  if (candidates.length === 0) return "";
  const nearest = closest(name, candidates);
  return distance(name, nearest) <= Math.max(2, name.length / 2) ? ` Did you mean "${nearest}"?` : "";
}
