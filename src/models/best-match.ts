import { familyOf, newestOf, simplified, withoutDate } from "../ai/catalog/ids.ts";
import { PROVIDERS } from "../ai/providers/table.ts";
import type { Model } from "../ai/types/model.ts";
import { UsageError } from "../base/errors.ts";
import { groupedBy } from "../base/group.ts";

const MAX_LISTED = 12;

export const fullName = ({ provider, id }: Model): string => `${provider}/${id}`;

/** The one of `matches` that `name` means. Matches that differ only in their numbers are versions of one model. */
export function bestMatch(name: string, matches: readonly Model[]): Model {
  if (matches[0] && matches.length === 1) return matches[0];
  const wanted = simplified(name);
  const nicknamed = [...PROVIDERS.values()].find(({ nicknames }) => nicknames?.includes(wanted))?.defaultFamily;
  const words = (text: string): string => `-${simplified(text).replaceAll("/", "-")}-`;
  const preferences: ((model: Model) => boolean)[] = [
    // `mini` is not meant as a part of `gemini`.
    ({ id }) => words(id).includes(words(name)),
    ({ provider }) => !PROVIDERS.get(provider)?.secondary,
    ({ id }) => familyOf(id) === nicknamed,
    // `sonnet-5` is not 5.5, and `flash` is not `flash-lite`.
    ({ id }) => words(/\d/.test(name) ? withoutDate(id) : familyOf(id)).endsWith(words(name)),
  ];
  const kept = preferences.reduce((left, prefers) => (left.some(prefers) ? left.filter(prefers) : left), matches);

  const families = groupedBy(kept, (model) => fullName(model).replace(/[^/]*$/, "") + familyOf(model.id));
  const candidates = [...families.values()].flatMap((versions) => newestOf(versions) ?? []);
  if (candidates[0] && candidates.length === 1) return candidates[0];
  const more = candidates.length > MAX_LISTED ? ` and ${candidates.length - MAX_LISTED} more` : "";
  const listed = candidates.slice(0, MAX_LISTED).map(fullName).join(", ");
  throw new UsageError(`"${name}" matches several models: ${listed}${more}. Name one of them.`);
}
