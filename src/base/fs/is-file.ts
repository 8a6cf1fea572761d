import { statSync } from "node:fs";
import { orElse } from "../errors.ts";

/** Follows links. False also for a path that cannot be looked at. */
export function isFile(path: string): boolean {
  return orElse(() => statSync(path).isFile(), false);
}
