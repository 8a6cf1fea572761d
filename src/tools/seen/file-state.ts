import { MEGABYTE } from "../../base/limits.ts";
import type { FileInfo, Workspace } from "../../workspace/workspace.ts";

/** Past this, only a change of size is noticed. No model writes such a file whole. */
export const COMPARED_BYTES: number = MEGABYTE;

/** A file as it is now. */
export interface FileState extends Pick<FileInfo, "size" | "changedAt"> {
  path: string;
  /** All of it, or at least the first `COMPARED_BYTES`. */
  bytes: Buffer;
}

export async function stateOf(workspace: Workspace, file: FileInfo & { path: string }): Promise<FileState> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of workspace.read(file.path)) {
    chunks.push(chunk);
    length += chunk.length;
    if (length >= COMPARED_BYTES) break;
  }
  return { ...file, bytes: Buffer.concat(chunks) };
}

/** By content, so that a file that was only touched, or changed back, is the same. */
export function versionOf({ bytes, size }: Pick<FileState, "bytes" | "size">): string {
  return `${size}:${process.getBuiltinModule("node:zlib").crc32(bytes.subarray(0, COMPARED_BYTES))}`;
}
