import type { ImageContent } from "../../ai/types/messages.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { asBuffer } from "../encoding.ts";
import { formatSize } from "../truncate.ts";

export interface ImageResizeOptions {
  maxWidth?: number;
  maxHeight?: number;
  /** Of the base64 form. */
  maxBytes?: number;
  jpegQuality?: number;
}

export interface PrepareImageOptions extends ImageResizeOptions {
  /** Default true. */
  autoResize?: boolean;
}

const DEFAULT_LIMITS = { maxWidth: 2000, maxHeight: 2000, maxBytes: 4.5 * 1024 * 1024, jpegQuality: 80 };

/** The media type of an image that models accept, by its first bytes. */
export function detectImageType(bytes: Uint8Array): string | undefined {
  const start = asBuffer(bytes).toString("latin1", 0, 16);
  if (start.startsWith("\x89PNG\r\n\x1a\n")) return "image/png";
  if (start.startsWith("\xff\xd8\xff")) return "image/jpeg";
  // These two signatures are letters, with which a text could start too.
  if (!bytes.subarray(0, 1024).includes(0)) return undefined;
  if (/^GIF8[79]a/.test(start)) return "image/gif";
  return /^RIFF.{4}WEBP/s.test(start) ? "image/webp" : undefined;
}

/** An image that a provider will take. One that it refused would fail every later request of the conversation. */
export async function prepareImage(bytes: Uint8Array, options: PrepareImageOptions = {}): Promise<ImageContent> {
  const mimeType = detectImageType(bytes);
  if (!mimeType) throw new UsageError("The image is not a PNG, JPEG, GIF or WebP. Convert it to one of those.");
  if (options.autoResize === false) return imageContent(bytes, mimeType);
  const { maxWidth, maxHeight, maxBytes, jpegQuality } = { ...DEFAULT_LIMITS, ...options };
  const fits = (data: Uint8Array): boolean => Math.ceil(data.length / 3) * 4 <= maxBytes;

  const sharp = (await import("sharp").catch(() => undefined))?.default;
  if (!sharp) {
    if (fits(bytes)) return imageContent(bytes, mimeType);
    throw new UsageError(`The image is over ${formatSize(maxBytes)} when encoded. Shrink it, or install "sharp".`);
  }
  try {
    const { width, height } = await sharp(bytes).metadata();
    if (width <= maxWidth && height <= maxHeight && fits(bytes)) return imageContent(bytes, mimeType);
    for (let box = { width: maxWidth, height: maxHeight }; box.width >= 1 && box.height >= 1; ) {
      const resized = sharp(bytes)
        .rotate()
        .resize({ ...box, fit: "inside", withoutEnlargement: true });
      // Screenshots stay sharper as PNG.
      const png = mimeType === "image/jpeg" ? undefined : await resized.clone().png().toBuffer();
      if (png && fits(png)) return imageContent(png, "image/png");
      const jpeg = await resized.flatten({ background: "white" }).jpeg({ quality: jpegQuality }).toBuffer();
      if (fits(jpeg)) return imageContent(jpeg, "image/jpeg");
      box = { width: Math.floor(box.width * 0.7), height: Math.floor(box.height * 0.7) };
    }
  } catch (error) {
    throw new UsageError(`The image is damaged or too large to decode: ${messageOf(error)}`);
  }
  throw new UsageError(`The image cannot be shrunk to ${formatSize(maxBytes)}. Raise that limit.`);
}

function imageContent(bytes: Uint8Array, mimeType: string): ImageContent {
  return { type: "image", data: asBuffer(bytes).toString("base64"), mimeType };
}
