/** `indexOf` is linear only for a needle up to about this long. Past it, repetitive text takes quadratic time. */
const PROBE_LENGTH = 128;

/** The first `limit` places of `wanted` in `text`, overlapping ones too, by the method of Knuth, Morris and Pratt. */
export function findOccurrences(wanted: string, text: string, limit: number): number[] {
  // For each length of a partial match, how much of it still stands when the next character differs.
  const fallback = new Int32Array(wanted.length + 1);
  const extend = (length: number, code: number): number => {
    let matched = length;
    while (matched > 0 && wanted.charCodeAt(matched) !== code) matched = fallback[matched] as number;
    return wanted.charCodeAt(matched) === code ? matched + 1 : 0;
  };
  for (let at = 1; at < wanted.length; at++) fallback[at + 1] = extend(fallback[at] as number, wanted.charCodeAt(at));

  const probe = wanted.slice(0, PROBE_LENGTH);
  const places: number[] = [];
  for (let at = 0, matched = 0; at < text.length && places.length < limit; at++) {
    if (matched === 0) at = text.indexOf(probe, at);
    if (at < 0) break;
    matched = extend(matched, text.charCodeAt(at));
    if (matched === wanted.length) places.push(at + 1 - matched);
  }
  return places;
}
