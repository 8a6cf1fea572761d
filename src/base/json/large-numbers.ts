/** A double keeps any decimal number of this many significant digits. */
const KEPT_DIGITS = 15;
const NUMBER = /-?\d[\d.]*(?:e[+-]?\d+)?/gi;

/** A number past 2^53 in `value` that may have lost digits, as `source`, the text that it was parsed from, has it. */
export function findRoundedNumber(value: unknown, source: string): string | undefined {
  const large = new Set<number>();
  const json = JSON.stringify(value, (_, part: unknown) => {
    if (typeof part === "number" && Math.abs(part) > Number.MAX_SAFE_INTEGER) large.add(part);
    return part;
  });
  if (large.size === 0) return undefined;
  // Some providers give no text, only the parsed value.
  const written = `${source} ${json}`.match(NUMBER);
  return written?.find((text) => large.has(Number(text)) && significantDigits(text) > KEPT_DIGITS);
}

function significantDigits(text: string): number {
  const digits = text.replace(/e.*|\D/gi, "");
  return /[1-9](?:\d*[1-9])?/.exec(digits)?.[0].length ?? 0;
}
