/** Where a tool, command or other resource came from. */
export interface SourceInfo {
  path: string;
  source: string;
  scope: "user" | "project" | "temporary";
  origin: "package" | "top-level";
  baseDir?: string;
}

/** For a resource that was not discovered on disk. */
export function createSyntheticSourceInfo(
  path: string,
  options: Partial<Omit<SourceInfo, "path">> & { source: string },
): SourceInfo {
  const { source, scope = "temporary", origin = "top-level", baseDir } = options;
  return { path, source, scope, origin, baseDir };
}
