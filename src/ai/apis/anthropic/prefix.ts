import type { Serialised } from "../../http/serialise.ts";

const known = new WeakMap<Serialised, { before: string; after: string }>();

/** The fingerprint of a request so far, with `item` added. An item is hashed once while what precedes it stands. */
export function extendPrefix(before: string, item: Serialised): string {
  const cached = known.get(item);
  if (cached?.before === before) return cached.after;
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  const after = hash.update(before).update(item.bytes).digest("base64url").slice(0, 16);
  known.set(item, { before, after });
  return after;
}
