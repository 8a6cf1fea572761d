import { readFile, stat } from "node:fs/promises";
import type { ImageContent } from "../../ai/types/messages.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { MAX_RECORD_BYTES, MEGABYTE } from "../../base/limits.ts";
import { resolvePath } from "../../config/paths.ts";
import { detectImageType, prepareImage } from "../../tools/read/image.ts";

/** A path in quotes, or with its spaces escaped, as terminals write a dropped file. */
const IMAGE_PATH =
  /(["'`])([^"'`\n]+\.(?:png|jpe?g|gif|webp))\1|(?<=^|[\s(])@?((?:\\.|[^\s"'`(\\])+\.(?:png|jpe?g|gif|webp))(?![\w/]|\.\w)/gi;
/** A longer prompt is a pasted log or listing, whose file names are not the user's choice. */
const MAX_SEARCHED_LENGTH = 10_000;

export function imagePathsIn(text: string): string[] {
  if (text.length > MAX_SEARCHED_LENGTH) return [];
  const found = [...text.matchAll(IMAGE_PATH)].map(
    ([, , quoted, bare = ""]) => quoted ?? (process.platform === "win32" ? bare : bare.replace(/\\(.)/g, "$1")),
  );
  return [...new Set(found)];
}

/** A path that leads to no image is only a word of the prompt. */
export async function readImages(paths: string[], cwd: string, autoResize: boolean): Promise<ImageContent[]> {
  const images: ImageContent[] = [];
  for (const path of paths.map((written) => resolvePath(written, cwd))) {
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) continue;
    try {
      if (stats.size > MAX_RECORD_BYTES) throw new Error(`It is larger than ${MAX_RECORD_BYTES / MEGABYTE} MB.`);
      const bytes = await readFile(path);
      if (detectImageType(bytes)) images.push(await prepareImage(bytes, { autoResize }));
    } catch (thrown) {
      throw new UsageError(`Cannot attach ${path}. ${messageOf(thrown)}`);
    }
  }
  return images;
}
