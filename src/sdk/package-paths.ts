import { createRequire } from "node:module";
import { dirname, join } from "node:path";

/** Where Pinion is installed. */
export function getPackageDir(): string {
  return dirname(dirname(createRequire(import.meta.url).resolve("#entry/index")));
}

export const getDocsPath = (): string => join(getPackageDir(), "docs");
export const getExamplesPath = (): string => join(getPackageDir(), "examples");
export const getReadmePath = (): string => join(getPackageDir(), "README.md");
