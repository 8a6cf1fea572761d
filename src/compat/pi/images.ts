// Pi's helpers for images. Each gives `null` for what it cannot read.
import { createReadStream } from "node:fs";
import type { ImageContent } from "../../ai/types/messages.ts";
import { detectImageType, type ImageResizeOptions, prepareImage } from "../../tools/read/image.ts";

type EncodedImage = Pick<ImageContent, "data" | "mimeType">;

export interface ResizedImage extends EncodedImage {
  originalWidth: number;
  originalHeight: number;
  width: number;
  height: number;
  wasResized: boolean;
}

export async function detectSupportedImageMimeTypeFromFile(path: string): Promise<string | null> {
  return detectImageType(Buffer.concat(await createReadStream(path, { end: 1023 }).toArray())) ?? null;
}

export async function convertToPng(data: string, mimeType: string): Promise<EncodedImage | null> {
  if (mimeType === "image/png") return { data, mimeType };
  try {
    const { default: sharp } = await import("sharp");
    const png = await sharp(Buffer.from(data, "base64")).rotate().png().toBuffer();
    return { data: png.toString("base64"), mimeType: "image/png" };
  } catch {
    return null;
  }
}

export async function resizeImage(
  bytes: Uint8Array,
  _mimeType: string,
  options?: ImageResizeOptions,
): Promise<ResizedImage | null> {
  try {
    const { default: sharp } = await import("sharp");
    const { data, mimeType } = await prepareImage(bytes, options);
    const result = Buffer.from(data, "base64");
    const { width: originalWidth, height: originalHeight } = (await sharp(bytes).metadata()).autoOrient;
    const { width, height } = (await sharp(result).metadata()).autoOrient;
    return { data, mimeType, originalWidth, originalHeight, width, height, wasResized: !result.equals(bytes) };
  } catch {
    return null;
  }
}

/** Tells a model how positions in a shrunken image relate to the original. */
export function formatDimensionNote(image: ResizedImage): string | undefined {
  const { originalWidth, originalHeight, width, height, wasResized } = image;
  if (!wasResized) return undefined;
  const scale = (originalWidth / width).toFixed(2);
  return `[This image was shrunk from ${originalWidth}x${originalHeight} to ${width}x${height}, by a factor of ${scale}.]`;
}
