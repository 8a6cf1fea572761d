// What a model's id says: `anthropic/claude-haiku-4.5-20251001` is version 4.5 of the family `claude-haiku`.

const DATE = /-20\d\d-?\d\d-?\d\d$/;
/** A number before `b` is a size, which makes another model and not a newer one. */
const VERSION_PART = /[-.]?\d+(?![\db])/g;

export function withoutDate(id: string): string {
  return id.replace(DATE, "");
}

/** A normalized name, for comparing different spellings. */
export function simplified(name: string): string {
  return name.toLowerCase().replace(/[\s._-]+/g, "-");
}

/** The id without what resellers add to it. */
export function baseName(id: string): string {
  return simplified(withoutDate(id.slice(id.lastIndexOf("/") + 1)));
}

export function familyOf(id: string): string {
  return baseName(id)
    .replace(VERSION_PART, "")
    .replace(/-(preview|latest)$/, "");
}

/** The highest version. Among equals an alias wins over a dated id, and a later date over an earlier. */
export function newestOf<T extends { id: string }>(models: readonly T[]): T | undefined {
  if (models.length < 2) return models[0];
  const keyOf = ({ id }: T): string => {
    const parts = baseName(id).match(/\d+/g) ?? [];
    const date = DATE.exec(id)?.[0] ?? "~";
    return `${parts.map((part) => part.padStart(8, "0")).join(".")} ${date}`;
  };
  return models.reduce((best, model) => (keyOf(model) > keyOf(best) ? model : best));
}
