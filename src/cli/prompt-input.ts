import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Readable } from "node:stream";
import type { ImageContent } from "../ai/types/messages.ts";
import { codeOf, messageOf, orElse, UsageError } from "../base/errors.ts";
import { MAX_RECORD_BYTES, MEGABYTE } from "../base/limits.ts";
import { decodeInput } from "../base/text/decode.ts";
import { didYouMean } from "../base/text/suggest.ts";
import { resolvePath } from "../config/paths.ts";
import { report } from "../modes/output.ts";
import { detectImageType, prepareImage } from "../tools/read/image.ts";
import type { Arguments } from "./arguments.ts";

const STDIN_NOTICE_MS = 2000;

export interface PromptInput {
  initialMessage?: string;
  initialImages: ImageContent[];
  messages: string[];
}

/**
 * The first prompt is piped input, then each `@file`, then the first message. With `canContinue` and no prompt on the
 * command line, a stdin that stays silent counts as empty.
 */
export async function readPromptInput(
  { files, messages, worktree }: Arguments,
  cwd: string,
  autoResize: boolean,
  canContinue = false,
): Promise<PromptInput> {
  const attached: string[] = [];
  const initialImages: ImageContent[] = [];
  for (const file of files) {
    const path = resolvePath(file, cwd);
    const bytes = await readAttachment(path);
    const isImage = detectImageType(bytes) !== undefined;
    if (isImage) initialImages.push(await prepareImage(bytes, { autoResize }));
    // The model would go on to edit the file by this name.
    const name = worktree?.counterpartOf(path) ?? path;
    attached.push(`<file name=${JSON.stringify(name)}>\n${isImage ? "" : promptText(bytes, path)}\n</file>`);
  }
  const [first = "", ...later] = messages.filter((message) => message.trim());
  const piped = await readPipedText(canContinue && !first && files.length === 0);
  const parts = [piped, ...attached, first].filter((part) => part.trim());
  return { initialMessage: parts.join("\n\n") || undefined, initialImages, messages: later };
}

/** A shell's `<(command)` can be read only once, so it is read here, and passed on as text. */
export async function readIfPipe(textOrPath: string): Promise<string> {
  const isPipe = existsSync(textOrPath) && statSync(textOrPath).isFIFO();
  return isPipe ? promptText(await readAttachment(textOrPath), textOrPath) : textOrPath;
}

async function readPipedText(isOptional: boolean): Promise<string> {
  if (process.stdin.isTTY) return "";
  const reading = readAll(process.stdin, "Standard input");
  if (isOptional && (await staysSilent(reading))) {
    report({ type: "info", message: "Nothing came on stdin, so the unfinished run goes on without a new prompt." });
    return "";
  }
  const message = "Waiting for stdin to end. If there is no input to send, add </dev/null to the command.";
  const notice = setTimeout(() => report({ type: "info", message }), STDIN_NOTICE_MS);
  try {
    return promptText(await reading, "Standard input");
  } finally {
    clearTimeout(notice);
  }
}

function staysSilent(reading: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, STDIN_NOTICE_MS, true);
    const heard = (): void => {
      clearTimeout(timer);
      resolve(false);
    };
    process.stdin.once("data", heard);
    reading.then(heard, heard);
  });
}

async function readAttachment(path: string): Promise<Buffer> {
  try {
    return await readAll(createReadStream(path), path);
  } catch (thrown) {
    if (codeOf(thrown) === "ENOENT") {
      const siblings = orElse(() => readdirSync(dirname(path)), []);
      throw new UsageError(`There is no file ${path}.${didYouMean(basename(path), siblings)}`);
    }
    if (codeOf(thrown) === "EISDIR") throw new UsageError(`${path} is a folder. Name a file after @.`);
    throw codeOf(thrown) ? new UsageError(`Cannot read ${path}: ${messageOf(thrown)}`) : thrown;
  }
}

function readAll(stream: Readable, source: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    stream.on("error", reject).on("end", () => resolve(Buffer.concat(chunks)));
    stream.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_RECORD_BYTES) chunks.push(chunk);
      else stream.destroy(new UsageError(`${source} is larger than the limit of ${MAX_RECORD_BYTES / MEGABYTE} MB.`));
    });
  });
}

function promptText(bytes: Buffer, source: string): string {
  const text = decodeInput(bytes, source);
  if (text.includes("\0"))
    throw new UsageError(`${source} is binary, or UTF-16 without a byte order mark. Send UTF-8 text.`);
  return text.replace(/\r\n?/g, "\n").replace(/^\n+/, "").trimEnd();
}
