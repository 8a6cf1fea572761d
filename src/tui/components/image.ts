import type { Component } from "../component.ts";
import { replaceControlCharacters } from "../text/escapes.ts";
import { truncateToWidth } from "../text/slice.ts";

export interface ImageTheme {
  fallbackColor: (text: string) => string;
}

export interface ImageOptions {
  filename?: string;
  maxWidthCells?: number;
  maxHeightCells?: number;
}

export interface ImageDimensions {
  widthPx: number;
  heightPx: number;
}

export function imageFallback(mimeType: string, dimensions?: ImageDimensions, filename?: string): string {
  const size = dimensions && `${dimensions.widthPx}x${dimensions.heightPx}`;
  return replaceControlCharacters(`[Image: ${[filename, `[${mimeType}]`, size].filter(Boolean).join(" ")}]`);
}

/** One line that names a picture. The picture itself is not drawn. */
export class Image implements Component {
  readonly #label: string;
  readonly #theme: ImageTheme;

  constructor(
    _base64Data: string,
    mimeType: string,
    theme: ImageTheme,
    options: ImageOptions = {},
    dimensions?: ImageDimensions,
  ) {
    this.#label = imageFallback(mimeType, dimensions, options.filename);
    this.#theme = theme;
  }

  invalidate(): void {}

  render(width: number): readonly string[] {
    return [this.#theme.fallbackColor(truncateToWidth(this.#label, width))];
  }
}
