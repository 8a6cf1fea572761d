import { init, parse } from "es-module-lexer";
import type { Plugin } from "rolldown";

const IMPORTS = /^import \{(.*)\} from ".*";$/gm;
const EXPORTS = /^export \{(.*)\};$/m;

/** The names on this side of an import or export list. */
const localsOf = (list: string, side: 0 | -1): string[] =>
  list.split(",").map((item) => item.trim().split(" as ").at(side) ?? "");

/**
 * Makes each chunk's code one function that closes over nothing, so that the command line can swap it for a compiled copy.
 * Any other host just calls it.
 */
export function cacheable(...chunkNames: string[]): Plugin {
  return {
    name: "cacheable",
    async renderChunk(code, { name }) {
      if (!chunkNames.includes(name)) return undefined;
      const imports = [...code.matchAll(IMPORTS)];
      const given = imports.flatMap(([, list = ""]) => localsOf(list, -1)).join();
      const [exports = "", list = ""] = EXPORTS.exec(code) ?? [];
      const taken = localsOf(list, 0);
      const { body, loaders } = await withoutModuleSyntax(code.replace(IMPORTS, "").replace(EXPORTS, ""));
      const variables = [...body.matchAll(/^(?:let ([\w$]+)|var ([\w$, ]+);)/gm)].flatMap(([, one, many]) =>
        localsOf(one ?? many ?? "", 0),
      );
      const changing = variables.find((variable) => taken.includes(variable));
      if (changing) this.error(`Other chunks would not see "${changing}" change. Export a function that reads it.`);
      return `${imports.map(([statement]) => statement).join("\n")}
function __body(__load, __meta, ${given}) {${body}\nreturn [${taken}]; }
const __compiled = globalThis.pinionCompiler?.compile(__body, import.meta.url) ?? __body;
const [${taken}] = __compiled([${loaders}], import.meta, ${given});
${exports}`;
    },
  };
}

/** Each `import()` moves outside, where its specifier stays a literal that a host's bundler can follow. */
async function withoutModuleSyntax(code: string): Promise<{ body: string; loaders: string[] }> {
  await init();
  const loaders: string[] = [];
  const body = parse(code)[0].reduceRight((text, { type, specifier, importStart, importEnd }) => {
    const before = text.slice(0, importStart);
    if (type === "import-meta") return `${before}__meta${text.slice(importEnd)}`;
    if (type !== "dynamic") throw new Error(`Cannot move ${text.slice(importStart, importEnd)}.`);
    loaders.push(specifier ? `() => import(${JSON.stringify(specifier)})` : "(name, options) => import(name, options)");
    const call = specifier ? `()${text.slice(importEnd)}` : text.slice(importStart + "import".length);
    return `${before}__load[${loaders.length - 1}]${call}`;
  }, code);
  return { body, loaders };
}
