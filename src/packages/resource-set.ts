import { join } from "node:path";
import { resolvePath } from "../config/paths.ts";
import type { PackageSource } from "../config/settings/table.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import { typeOf } from "./folder.ts";
import { readManifest } from "./manifest.ts";
import { isAdjustment, isGlob, isIncluded } from "./patterns.ts";
import { declaredFiles, filesAt } from "./scan.ts";
import { isManaged } from "./source.ts";
import { type PathMetadata, RESOURCE_KINDS, type ResolvedPaths, type ResourceKind } from "./types.ts";

export const BUILTIN_PREFIX = "builtin:";

export type PackageFilter = Omit<Exclude<PackageSource, string>, "source">;

/** Collects resources in order of precedence. The first mention of a file decides, by whatever link it is reached. */
export class ResourceSet {
  readonly paths: ResolvedPaths = { extensions: [], skills: [], prompts: [], themes: [], installFailures: [] };
  readonly #seen = new Set<string>();

  add(kind: ResourceKind, path: string, metadata: PathMetadata, enabled = true): void {
    const key = `${kind}:${canonicalPath(path)}`;
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    this.paths[kind].push({ path, enabled, metadata });
  }

  addPackage(root: string, metadata: PathMetadata, filter: PackageFilter = {}): void {
    for (const [kind, files] of packageFiles(root, !isManaged(metadata.source))) {
      for (const path of files) {
        const enabled = isSelected(path, filter, kind, root);
        if (enabled !== undefined) this.add(kind, path, metadata, enabled);
      }
    }
  }

  addFailure({ source, scope }: Pick<PathMetadata, "source" | "scope">, message: string): void {
    this.paths.installFailures.push({ source, scope, message });
  }
}

/** What the manifest declares; else what the conventional folders hold; else a local path is itself extensions. */
export function packageFiles(root: string, isLocal = false): [ResourceKind, string[]][] {
  const manifest = readManifest(root);
  if (manifest) return RESOURCE_KINDS.map((kind) => [kind, declaredFiles(manifest[kind] ?? [], root, kind)]);
  const present = RESOURCE_KINDS.filter((kind) => typeOf(join(root, kind)) === "folder");
  if (present.length > 0 || !isLocal) return present.map((kind) => [kind, filesAt(join(root, kind), kind)]);
  return [["extensions", filesAt(root, "extensions")]];
}

export function hasResources(root: string, isLocal: boolean): boolean {
  return packageFiles(root, isLocal).some(([, files]) => files.length > 0);
}

/** The paths in a package's manifest that do not exist. */
export function missingEntries(root: string): string[] {
  const entries = Object.values(readManifest(root) ?? {}).flat();
  return entries.filter((entry) => !isAdjustment(entry) && !isGlob(entry) && !typeOf(resolvePath(entry, root)));
}

/** Undefined leaves the file to a later entry for the same package. */
function isSelected(path: string, filter: PackageFilter, kind: ResourceKind, root: string): boolean | undefined {
  const entries = filter[kind];
  const included = entries?.length === 0 ? false : isIncluded(path, entries ?? [], root);
  return filter.autoload === false ? included : (included ?? (entries ?? []).every(isAdjustment));
}
