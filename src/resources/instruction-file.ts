import { lstatSync } from "node:fs";
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf, orElse, UsageError } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";
import { decodeInput } from "../base/text/decode.ts";
import { readSmallFile } from "../config/small-file.ts";

/** Already more than most models can be sent. */
export const MAX_INSTRUCTION_BYTES: number = MEGABYTE;

export interface InstructionFile {
  path: string;
  content: string;
  /** The context file whose `@path` imports led here. */
  importedBy?: string;
}

/** The first of `paths` that can be used. Each one before it that exists adds a diagnostic of the given type. */
export function readFirst(
  paths: string[],
  diagnostics: Diagnostic[],
  type: Diagnostic["type"],
): InstructionFile | undefined {
  for (const path of paths) {
    // Its folder may be a file, or closed to this user.
    if (!orElse(() => lstatSync(path, { throwIfNoEntry: false }), undefined)) continue;
    try {
      return { path, content: readText(path) };
    } catch (thrown) {
      diagnostics.push({ type, message: `Instructions not used: ${messageOf(thrown)}` });
    }
  }
  return undefined;
}

/** The text of a file that is no loss if it is missing or unusable. */
export function readOptional(path: string): string | undefined {
  return readFirst([path], [], "info")?.content;
}

export function readText(path: string): string {
  const bytes = readSmallFile(path, MAX_INSTRUCTION_BYTES);
  if (!bytes) throw new UsageError(`${path} is a link to nothing. Point it at a file, or remove it.`);
  return decodeInstructions(bytes, path);
}

export function decodeInstructions(bytes: Buffer, path: string): string {
  const text = decodeInput(bytes, path);
  if (text.includes("\0"))
    throw new UsageError(`${path} is binary, or UTF-16 with no byte order mark. Save it as UTF-8.`);
  return text.replace(/\r\n?/g, "\n");
}
