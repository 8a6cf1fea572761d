import { UsageError } from "../base/errors.ts";
import { resolvePath } from "../config/paths.ts";
import { BUILTIN_PREFIX } from "../packages/resource-set.ts";
import { isManaged } from "../packages/source.ts";
import type { DefaultResourceLoaderOptions } from "../sdk/resource-loader.ts";
import type { Flags } from "./flags.ts";

/** Paths are made absolute here, since a session may run in another folder than the one they were typed in. */
export function resourceOptionsOf(flags: Flags): Partial<DefaultResourceLoaderOptions> {
  const paths = (name: "extension" | "skill" | "prompt-template" | "theme"): string[] | undefined =>
    flags[name]?.map((path) => {
      // An unset shell variable must not load all that the current folder holds.
      if (!path.trim()) throw new UsageError(`--${name} is empty. Give it a path.`);
      const isSource = isManaged(path) || path.startsWith(BUILTIN_PREFIX) || path.startsWith("file://");
      return name === "extension" && isSource ? path : resolvePath(path, ".");
    });
  return {
    additionalExtensionPaths: paths("extension"),
    additionalSkillPaths: paths("skill"),
    additionalPromptTemplatePaths: paths("prompt-template"),
    additionalThemePaths: paths("theme"),
    noExtensions: flags["no-extensions"],
    noSkills: flags["no-skills"],
    noPromptTemplates: flags["no-prompt-templates"],
    noThemes: flags["no-themes"],
  };
}
