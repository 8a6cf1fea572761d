// Reads git's own files, since starting git would cost more than the rest of start-up's file work.
import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { selfAndAncestors } from "../config/paths.ts";
import { readOptional } from "./instruction-file.ts";

export interface GitRepository {
  /** The top of the working tree. */
  root: string;
  gitDir: string;
}

export function findRepository(folder: string): GitRepository | undefined {
  const root = selfAndAncestors(folder).find((each) => existsSync(join(each, ".git")));
  if (!root) return undefined;
  const path = join(root, ".git");
  // In a worktree or a submodule it is a file that names the folder.
  const pointer = statSync(path).isFile() ? /^gitdir: (.+)/.exec(readOptional(path) ?? "")?.[1] : undefined;
  return { root, gitDir: pointer ? resolve(root, pointer.trim()) : path };
}

/** The branch's name, or "detached". */
export function readBranch(gitDir: string): string | undefined {
  const head = readOptional(join(gitDir, "HEAD"));
  if (head === undefined) return undefined;
  const branch = /^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? "detached";
  // A repository in the reftable format keeps only this placeholder here.
  return branch === ".invalid" ? undefined : branch;
}
