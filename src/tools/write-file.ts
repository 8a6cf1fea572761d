import { dirname } from "node:path";
import { PinionError } from "../base/errors.ts";
import { MAX_RECORD_BYTES } from "../base/limits.ts";
import { isUnicode } from "../base/text.ts";
import { readAll } from "./files.ts";
import { syntaxWarning } from "./syntax-check.ts";
import type { Workspace } from "./workspace.ts";

/** Returns a warning for the model, if there is one. The caller holds the mutation queue of `path`. */
export async function writeFile(
  workspace: Workspace,
  path: string,
  content: string,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const old = await workspace.stat(path);
  const isReadable = old?.kind === "file" && old.size <= MAX_RECORD_BYTES;
  const grew = (): Error => new PinionError(`${path} is being written by another program.`);
  const before = isReadable ? await readAll(workspace.read(path), MAX_RECORD_BYTES, grew) : undefined;
  // A model that read a file in the wrong encoding writes U+FFFD back for each character that it could not see.
  if (old?.kind === "file" && content.includes("\ufffd") && !(before && isUnicode(before))) {
    throw new PinionError(
      `${path} is unchanged: content has \ufffd in place of text that would be lost. Read it with its "encoding", and use edit.`,
    );
  }
  const after = Buffer.from(content);
  await workspace.mkdir(dirname(path));
  await workspace.writeFile(path, after);
  return syntaxWarning({ path, before, after }, workspace, signal);
}
