import type { SourceInfo } from "../base/source-info.ts";
import { createExtensionRuntime } from "../extensions/runtime.ts";
import type { LoadExtensionsResult } from "../extensions/types.ts";
import { BUILTIN_PREFIX } from "../packages/resource-set.ts";
import { builtinPathOf } from "./resource-files.ts";
import type { DefaultResourceLoaderOptions } from "./resource-loader-types.ts";

export function noExtensions(): LoadExtensionsResult {
  return { extensions: [], errors: [], runtime: createExtensionRuntime() };
}

export function isBuiltin({ path }: SourceInfo): boolean {
  return path.startsWith(BUILTIN_PREFIX);
}

/** Loads the files and the inline extensions. Those that ran `earlier`, to decide on trust, do not run again. */
export async function loadExtensionFiles(
  wanted: SourceInfo[],
  { cwd, agentDir, eventBus, extensionFactories = [] }: DefaultResourceLoaderOptions,
  earlier?: LoadExtensionsResult,
): Promise<LoadExtensionsResult> {
  const paths = wanted.map(({ path }) => path);
  const tried = new Set([...(earlier?.extensions ?? []), ...(earlier?.errors ?? [])].map(({ path }) => path));
  const files = wanted
    .filter((file) => !isBuiltin(file) && !tried.has(file.path))
    .map((sourceInfo) => ({ path: sourceInfo.path, sourceInfo }));
  const offered = extensionFactories.filter((extension) => {
    const path = builtinPathOf(extension);
    return path ? paths.includes(path) : !earlier;
  });
  const anyNeeded =
    files.length + tried.size > 0 || offered.some((one) => typeof one === "function" || (one.isNeeded?.() ?? true));
  const inline = anyNeeded ? offered : [];
  if (files.length + inline.length === 0 && !earlier) return noExtensions();

  const { loadExtensions } = await import("../extensions/load.ts");
  const loaded = await loadExtensions({ files, inline, cwd, agentDir, eventBus, runtime: earlier?.runtime });
  if (!earlier) return loaded;
  // The project's settings may have switched off one that ran earlier.
  const stays = ({ path }: { path: string }): boolean => paths.includes(path) || path.startsWith("<");
  const rank = ({ path }: { path: string }): number => (paths.includes(path) ? paths.indexOf(path) : paths.length);
  return {
    extensions: [...earlier.extensions.filter(stays), ...loaded.extensions].sort((a, b) => rank(a) - rank(b)),
    errors: [...earlier.errors.filter(stays), ...loaded.errors],
    warnings: [...(earlier.warnings ?? []), ...(loaded.warnings ?? [])],
    runtime: loaded.runtime,
  };
}
