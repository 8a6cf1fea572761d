import type { SourceInfo } from "../base/source-info.ts";
import { resolvePath } from "../config/paths.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import { canonicalPath } from "../config/trust-lookup.ts";
import type { InlineExtension } from "../extensions/types.ts";
import { resolveConfigured, resolveNamed } from "../packages/resolve.ts";
import { BUILTIN_PREFIX } from "../packages/resource-set.ts";
import type { PathMetadata, ResourceKind } from "../packages/types.ts";
import { namedFiles, type ResourceDiagnostic } from "../resources/resource-file.ts";
import type { DefaultResourceLoaderOptions } from "./resource-loader-types.ts";

export interface FoundFiles {
  /** In order of precedence. */
  files: SourceInfo[];
  diagnostics: ResourceDiagnostic[];
}

export type ResourceFiles = Record<ResourceKind, FoundFiles>;

const NAMED: PathMetadata = { source: "local", scope: "temporary", origin: "top-level" };

/** `builtin:<name>` for a built-in extension, which is switched on and off as a file is. */
export function builtinPathOf(extension: InlineExtension): string | undefined {
  return typeof extension === "object" && extension.builtin ? BUILTIN_PREFIX + extension.name : undefined;
}

/** The files that a loader with these options is to load. Nothing is read from them yet. */
export function findResourceFiles(
  options: DefaultResourceLoaderOptions,
  settingsManager: SettingsManager,
): ResourceFiles {
  const { cwd, agentDir, extensionFactories = [], disabledBuiltinExtensions = [] } = options;
  const builtinExtensions = extensionFactories.flatMap((one) => builtinPathOf(one)?.slice(BUILTIN_PREFIX.length) ?? []);
  const places = { cwd, agentDir, settingsManager, builtinExtensions };
  const named = resolveNamed(places, options.additionalExtensionPaths ?? []);
  const configured = resolveConfigured(places);

  function select(kind: ResourceKind, namedOnly: boolean | undefined, additional: string[] = []): FoundFiles {
    const diagnostics: ResourceDiagnostic[] = [];
    const files = [...named[kind], ...(namedOnly ? [] : configured[kind])]
      .flatMap(({ path, enabled, metadata }) => (enabled ? { path, ...metadata } : []))
      .concat(additional.flatMap((path) => namedFiles(resolvePath(path, cwd), kind, NAMED, diagnostics)));
    return { files, diagnostics };
  }

  const seen = new Set(disabledBuiltinExtensions.map((name) => canonicalPath(BUILTIN_PREFIX + name)));
  const isNew = (identity: string): boolean => !seen.has(identity) && Boolean(seen.add(identity));
  return {
    extensions: {
      files: select("extensions", options.noExtensions).files.filter(({ path }) => isNew(canonicalPath(path))),
      diagnostics: [...named.installFailures, ...configured.installFailures].map(({ scope, source, message }) => ({
        type: scope === "temporary" ? "error" : "warning",
        message,
        path: source,
      })),
    },
    skills: select("skills", options.noSkills, options.additionalSkillPaths),
    prompts: select("prompts", options.noPromptTemplates, options.additionalPromptTemplatePaths),
    themes: select("themes", options.noThemes, options.additionalThemePaths),
  };
}
