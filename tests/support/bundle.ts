import { pathToFileURL } from "node:url";
import { build } from "rolldown";

/** Bundles one module of `src/` for another process to run. Its lazy parts load from `dist/`, wherever `file` is. */
export async function bundleModule(input: string, file: string) {
  const define = { "import.meta.url": JSON.stringify(pathToFileURL(input).href) };
  await build({ input, platform: "node", transform: { define }, output: { file } });
}
