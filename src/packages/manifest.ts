import { join } from "node:path";
import { UsageError } from "../base/errors.ts";
import { expectObject } from "../base/json/jsonc.ts";
import { readJsonFile } from "../config/json-file.ts";
import { RESOURCE_KINDS, type ResourceKind } from "./types.ts";

export type Manifest = Partial<Record<ResourceKind, string[]>>;

/** Empty when the folder has none. */
export function readPackageJson(folder: string): Record<string, unknown> {
  const path = join(folder, "package.json");
  return expectObject(readJsonFile(path) ?? {}, path);
}

/** The resources that a package declares under the key `pi`, if it declares any. */
export function readManifest(folder: string): Manifest | undefined {
  const declared: Record<string, unknown> = Object(readPackageJson(folder).pi);
  const lists = RESOURCE_KINDS.filter((kind) => declared[kind] !== undefined).map((kind) => {
    const entries = [declared[kind]].flat();
    if (entries.every((entry) => typeof entry === "string")) return [kind, entries];
    throw new UsageError(`${join(folder, "package.json")}: "pi.${kind}" must be a list of paths.`);
  });
  return lists.length > 0 ? Object.fromEntries(lists) : undefined;
}
