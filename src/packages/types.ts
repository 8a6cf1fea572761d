import type { SourceInfo } from "../base/source-info.ts";

export const RESOURCE_KINDS = ["extensions", "skills", "prompts", "themes"] as const;
export type ResourceKind = (typeof RESOURCE_KINDS)[number];

export type InstallScope = "user" | "project";
export type PathMetadata = Omit<SourceInfo, "path">;

export interface ResolvedResource {
  path: string;
  /** False when a filter leaves it out. */
  enabled: boolean;
  metadata: PathMetadata;
}

/** A source that gave no resources, and why. */
export interface PackageInstallFailure {
  source: string;
  scope: SourceInfo["scope"];
  message: string;
}

/** Each list is in order of precedence, and names a file once. */
export interface ResolvedPaths extends Record<ResourceKind, ResolvedResource[]> {
  installFailures: PackageInstallFailure[];
}

export interface ProgressEvent {
  /** `progress` carries something that the user should know, such as scripts that were not run. */
  type: "start" | "progress" | "complete" | "error";
  action: "install" | "remove" | "update";
  source: string;
  message?: string;
}

export type ProgressCallback = (event: ProgressEvent) => void;
