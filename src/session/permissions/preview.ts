import { isUtf8 } from "node:buffer";
import { MEGABYTE } from "../../base/limits.ts";
import { resolvePath } from "../../config/paths.ts";
import { generateUnifiedPatch } from "../../tools/edit/diff.ts";
import type { EditToolInput } from "../../tools/edit/edit.ts";
import { previewEdit } from "../../tools/edit/edit-file.ts";
import type { WriteToolInput } from "../../tools/edit/write.ts";
import { locateFile, readAll } from "../../tools/files.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** The patch that an `edit` or `write` would make. None for a file over 1 MB, or a call that is going to fail. */
export async function previewChange(
  toolName: string,
  args: unknown,
  { workspace, cwd }: { workspace: Workspace; cwd: string },
): Promise<string | undefined> {
  const read = (path: string): Promise<Buffer> => readAll(workspace.read(path), MEGABYTE, () => new RangeError());
  try {
    if (toolName === "edit") {
      const input = args as EditToolInput;
      return (await previewEdit(await read((await locateFile(workspace, input.path, cwd)).path), input)) || undefined;
    }
    const { path, content } = args as WriteToolInput;
    const target = resolvePath(path, cwd);
    const kind = (await workspace.stat(target))?.kind;
    if ((kind && kind !== "file") || content.length > MEGABYTE) return undefined;
    const before = kind ? await read(target) : Buffer.alloc(0);
    return isUtf8(before) ? generateUnifiedPatch(path, before.toString(), content) : undefined;
  } catch {
    return undefined; // The tool will say what is wrong.
  }
}
