import { PinionError } from "../base/errors.ts";
import { resolvePath } from "../config/paths.ts";
import type { FileInfo, Workspace } from "../workspace/workspace.ts";
import { spellingsOf } from "./named-paths.ts";

/** Finds what a model meant by a path. The path as given always wins over another spelling of it. */
export async function locate(workspace: Workspace, given: string, cwd: string): Promise<FileInfo & { path: string }> {
  const paths = spellingsOf(given, cwd);
  for (const path of paths) {
    const info = await workspace.stat(path);
    if (info) return { ...info, path };
  }
  const { resolveLookAlikes } = await import("./look-alike.ts");
  for (const typed of paths) {
    const path = await resolveLookAlikes(workspace, typed);
    const info = path !== typed && (await workspace.stat(path));
    if (info) return { ...info, path };
  }
  throw notFound(resolvePath(given, cwd));
}

export async function locateFile(
  workspace: Workspace,
  given: string,
  cwd: string,
): Promise<FileInfo & { path: string }> {
  const found = await locate(workspace, given, cwd);
  if (found.kind === "directory") throw new PinionError(`${given} is a directory. Name a file in it.`);
  if (found.kind === "special") throw notRegular(given);
  return found;
}

export function notFound(path: string): PinionError {
  return new PinionError(`Path not found: ${path} (ENOENT)`);
}

export function notRegular(path: string): PinionError {
  return new PinionError(`${path} is a pipe, socket or device, not a regular file.`);
}

/** All the bytes, or the error of `tooLarge` as soon as they pass `limit`. */
export async function readAll(
  chunks: AsyncIterable<Uint8Array>,
  limit: number,
  tooLarge: () => Error,
): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw tooLarge();
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

/** Models send fractions, zero and negative numbers where a count from one is meant. */
export function countOr(value: number | undefined, fallback: number): number {
  return value !== undefined && value >= 1 ? Math.floor(value) : fallback;
}
