// The `packages` list of one scope's settings.

import { relative } from "node:path";
import { orElse } from "../base/errors.ts";
import { resolvePath } from "../config/paths.ts";
import type { PackageSource } from "../config/settings-manager.ts";
import { identityOf, parseSource, type Source } from "./source.ts";

export function sourceOf(entry: PackageSource): string {
  return typeof entry === "string" ? entry : entry.source;
}

/** Undefined for an entry that is no source at all, which start-up reports. */
export function parseEntry(entry: PackageSource, base: string): Source | undefined {
  return orElse(() => parseSource(sourceOf(entry), base), undefined);
}

export function declares(entry: PackageSource, source: Source, base: string): boolean {
  const declared = parseEntry(entry, base);
  return declared !== undefined && identityOf(declared) === identityOf(source);
}

/** A source that was typed in `cwd`, as it must be written to mean the same in the settings file in `base`. */
export function storedForm(written: string, cwd: string, base: string): string {
  const source = parseSource(written, cwd);
  if (source.type === "local") return relative(base, source.path).replace(/^(?=(?:npm|git|file):|~|$)/i, "./");
  if (source.type === "git") {
    return /^git:\s*[.~]/i.test(written.trim())
      ? `git:${source.url}${source.ref ? `@${source.ref}` : ""}`
      : written.trim();
  }
  const tarball = /^file:(?:\/\/)?(.*)/.exec(source.version ?? "")?.[1];
  return tarball ? `npm:${source.name}@file:${resolvePath(tarball, cwd)}` : written.trim();
}

/** An entry for the same package keeps its place and its filters. */
export function withSource(entries: PackageSource[], stored: string, base: string): PackageSource[] {
  const source = parseSource(stored, base);
  if (!entries.some((entry) => declares(entry, source, base))) return [...entries, stored];
  return entries.map((entry) => {
    if (!declares(entry, source, base) || source.type === "local") return entry;
    return typeof entry === "string" ? stored : { ...entry, source: stored };
  });
}
