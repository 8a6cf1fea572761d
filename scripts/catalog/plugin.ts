import { buildCatalog } from "./build.ts";

const NAME = "virtual:catalog";
const ID = `\0${NAME}`;

/** Serves the model catalog as a module, to the bundler and to the test runner alike. */
export const catalogPlugin = {
  name: "catalog",
  resolveId: (source: string): string | undefined => (source === NAME ? ID : undefined),
  load(id: string): string | undefined {
    if (id !== ID) return undefined;
    const texts = Object.entries(buildCatalog()).map(([provider, rows]) => [provider, JSON.stringify(rows)]);
    return `export default ${JSON.stringify(Object.fromEntries(texts))};`;
  },
};
