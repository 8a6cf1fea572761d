/** The lines that a `read` call asks for, as the end of a path: ":3-7", ":3", or nothing for the whole file. */
export function formatReadLineRange(offset: unknown, limit: unknown): string {
  if (offset == null && limit == null) return "";
  const first = Number(offset ?? 1);
  if (!Number.isFinite(first)) return "";
  const last = first + Number(limit ?? Number.NaN) - 1;
  return Number.isFinite(last) ? `:${first}-${last}` : `:${first}`;
}
