// What skills, prompt templates and themes have in common.
import { messageOf } from "../base/errors.ts";
import type { SourceInfo } from "../base/source-info.ts";
import { resolvePath } from "../config/paths.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import { filesAt, typeOf } from "../packages/scan.ts";
import type { PathMetadata, ResourceKind } from "../packages/types.ts";
import { parseFrontmatter } from "./frontmatter.ts";
import { readText } from "./instruction-file.ts";

export interface ResourceCollision {
  resourceType: "extension" | "skill" | "prompt" | "theme";
  name: string;
  winnerPath: string;
  loserPath: string;
}

export interface ResourceDiagnostic {
  type: "warning" | "error" | "collision";
  message: string;
  path?: string;
  collision?: ResourceCollision;
}

/** The files that a path stands for, which someone named and so expects to exist. */
export function namedFiles(
  path: string,
  kind: ResourceKind,
  metadata: PathMetadata,
  diagnostics: ResourceDiagnostic[],
): SourceInfo[] {
  const absolute = resolvePath(path, ".");
  if (!typeOf(absolute)) {
    diagnostics.push({ type: "error", message: `${absolute} does not exist. Correct the path.`, path: absolute });
  }
  return filesAt(absolute, kind).map((file) => ({ path: file, ...metadata }));
}

/** Field names are in lower case, with hyphens. */
export function readMarkdown(path: string): { fields: Map<string, unknown>; body: string } {
  const { frontmatter, body } = parseFrontmatter(readText(path));
  const entries = Object.entries(frontmatter);
  return { fields: new Map(entries.map(([key, value]) => [key.toLowerCase().replaceAll("_", "-"), value])), body };
}

/** A field that is meant as text, though YAML reads `2024` as a number and `[focus]` as a list. */
export function textOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(textOf).join(", ")}]`;
  return typeof value === "object" || value === undefined ? "" : String(value).trim();
}

/** Reads each file once. One that cannot be read costs only itself, and of two with one name the first wins. */
export function loadEach<Resource extends { name?: string }>(
  resourceType: ResourceCollision["resourceType"],
  files: SourceInfo[],
  diagnostics: ResourceDiagnostic[],
  load: (file: SourceInfo) => Resource | undefined,
): Resource[] {
  const winners = new Map<string, { resource: Resource; path: string }>();
  const seen = new Set<string>();
  for (const file of files) {
    const { path } = file;
    const identity = canonicalPath(path);
    if (seen.has(identity)) continue;
    seen.add(identity);
    try {
      const resource = load(file);
      if (!resource) continue;
      const { name = path } = resource;
      const winnerPath = winners.get(name)?.path;
      if (winnerPath) diagnostics.push(collisionOf({ resourceType, name, winnerPath, loserPath: path }));
      else winners.set(name, { resource, path });
    } catch (thrown) {
      const message = `The ${resourceType} ${path} is not used. ${messageOf(thrown)}`;
      diagnostics.push({ type: "warning", message, path });
    }
  }
  return [...winners.values()].map(({ resource }) => resource);
}

function collisionOf(collision: ResourceCollision): ResourceDiagnostic {
  const { resourceType, name, winnerPath, loserPath } = collision;
  const message = `The ${resourceType} ${loserPath} is not used, since ${winnerPath} is also named "${name}".`;
  return { type: "collision", message, path: loserPath, collision };
}
