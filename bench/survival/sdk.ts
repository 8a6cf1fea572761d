import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** The SDK as it is built in the current folder. */
export function loadSdk(): Promise<typeof import("../../src/index.ts")> {
  return import(pathToFileURL(resolve("dist/index.js")).href);
}
