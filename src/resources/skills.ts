import { basename, dirname, join, parse } from "node:path";
import { UsageError } from "../base/errors.ts";
import type { SourceInfo } from "../base/source-info.ts";
import { CONFIG_DIR_NAME, resolvePath } from "../config/paths.ts";
import { SettingsManager } from "../config/settings-manager.ts";
import { isSkillFile } from "../packages/patterns.ts";
import { filesAt } from "../packages/scan.ts";
import type { PathMetadata } from "../packages/types.ts";
import { loadEach, namedFiles, type ResourceDiagnostic, readMarkdown, textOf } from "./resource-file.ts";

export interface SkillFrontmatter {
  name?: string;
  description?: string;
  "disable-model-invocation"?: boolean;
  [key: string]: unknown;
}

export interface Skill {
  name: string;
  description: string;
  filePath: string;
  baseDir: string;
  sourceInfo: SourceInfo;
  /** Only `/skill:name` brings it in. */
  disableModelInvocation: boolean;
}

export interface LoadSkillsResult {
  skills: Skill[];
  diagnostics: ResourceDiagnostic[];
}

export interface LoadSkillsFromDirOptions {
  dir: string;
  /** "user" and "project" set the skills' scope. Any other word becomes their source. */
  source: string;
}

export interface LoadSkillsOptions {
  cwd: string;
  agentDir: string;
  skillPaths: string[];
  /** Also reads the skills folder of the user, and of the project if it is trusted. */
  includeDefaults: boolean;
}

// The limits of the Agent Skills specification.
const PORTABLE_NAME = /^(?=.{1,64}$)[a-z\d]+(?:-[a-z\d]+)*$/;
const MAX_DESCRIPTION_LENGTH = 1024;

export function loadSkillFiles(files: SourceInfo[], diagnostics: ResourceDiagnostic[] = []): LoadSkillsResult {
  return { skills: loadEach("skill", files, diagnostics, (file) => readSkill(file, diagnostics)), diagnostics };
}

export function loadSkillsFromDir(options: LoadSkillsFromDirOptions): LoadSkillsResult {
  return loadSkillFiles(filesIn(options));
}

export function loadSkills({ cwd, agentDir, skillPaths, includeDefaults }: LoadSkillsOptions): LoadSkillsResult {
  const diagnostics: ResourceDiagnostic[] = [];
  const trusted = includeDefaults && SettingsManager.create(cwd, agentDir).isProjectTrusted();
  const metadata: PathMetadata = { source: "local", scope: "temporary", origin: "top-level" };
  const files = [
    ...(trusted ? filesIn({ dir: join(cwd, CONFIG_DIR_NAME, "skills"), source: "project" }) : []),
    ...(includeDefaults ? filesIn({ dir: join(agentDir, "skills"), source: "user" }) : []),
    ...skillPaths.flatMap((path) => namedFiles(resolvePath(path, cwd), "skills", metadata, diagnostics)),
  ];
  return loadSkillFiles(files, diagnostics);
}

function filesIn({ dir, source }: LoadSkillsFromDirOptions): SourceInfo[] {
  const scope = source === "user" || source === "project" ? source : "temporary";
  const metadata: PathMetadata = { source: scope === source ? "local" : source, scope, origin: "top-level" };
  return filesAt(resolvePath(dir, "."), "skills").map((path) => ({ path, ...metadata, baseDir: dirname(path) }));
}

function readSkill(sourceInfo: SourceInfo, diagnostics: ResourceDiagnostic[]): Skill | undefined {
  const { path } = sourceInfo;
  const { fields } = readMarkdown(path);
  const description = textOf(fields.get("description"));
  // Any other Markdown file may simply be a README.
  if (!description && !isSkillFile(path) && !fields.has("name")) return undefined;
  if (!description) throw new UsageError('Give it a "description" in its front matter.');

  const baseDir = dirname(path);
  const name = textOf(fields.get("name")) || (isSkillFile(path) ? basename(baseDir) : parse(path).name);
  const warn = (advice: string): number => diagnostics.push({ type: "warning", message: `${path}: ${advice}`, path });
  if (!PORTABLE_NAME.test(name))
    warn("a skill's name should be up to 64 lower-case letters, digits and single hyphens.");
  if (description.length > MAX_DESCRIPTION_LENGTH) {
    warn(`a skill's description should be at most ${MAX_DESCRIPTION_LENGTH} characters.`);
  }
  const disableModelInvocation = /^(?:true|yes|on)$/i.test(textOf(fields.get("disable-model-invocation")));
  return { name, description, filePath: path, baseDir, sourceInfo, disableModelInvocation };
}
