import { lazyModule } from "../base/lazy-module.ts";
import type { SourceInfo } from "../base/source-info.ts";
import type { Theme } from "../tui/theme/theme.ts";
import { loadEach, type ResourceDiagnostic } from "./resource-file.ts";

const themeFile = lazyModule<typeof import("../lazy/theme-file.ts")>("lazy/theme-file");

export interface LoadThemesResult {
  themes: Theme[];
  diagnostics: ResourceDiagnostic[];
}

export function loadThemeFiles(files: SourceInfo[], diagnostics: ResourceDiagnostic[] = []): LoadThemesResult {
  const read = (sourceInfo: SourceInfo): Theme =>
    Object.assign(themeFile().loadThemeFile(sourceInfo.path), { sourceInfo });
  return { themes: loadEach("theme", files, diagnostics, read), diagnostics };
}
