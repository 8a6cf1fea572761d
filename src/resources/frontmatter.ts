import { messageOf, UsageError } from "../base/errors.ts";
import type { Fields } from "../base/json/json.ts";
import { lazyModule } from "../base/lazy-module.ts";

const yaml = lazyModule<typeof import("../lazy/yaml.ts")>("lazy/yaml");

/** A field that YAML would read as the same text, but for any colons in it. */
const PLAIN_FIELD = /^([a-z][\w-]*): +(?!(?:true|false|null)$)(\p{L}[^#]*)$/iu;

function split(content: string): { head: string; body: string } {
  const text = content.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const fenced = /^\s*---[ \t]*\n(|.*?\n)---[ \t]*(?:\n|$)/s.exec(text);
  return fenced ? { head: fenced[1] ?? "", body: text.slice(fenced[0].length).trim() } : { head: "", body: text };
}

export function parseFrontmatter<T extends Fields = Fields>(content: string): { frontmatter: T; body: string } {
  const { head, body } = split(content);
  // Text pasted from a page may have a no-break space after the colon.
  return { frontmatter: readFields(head.replace(/^([\w-]+:)\u00A0/gm, "$1 ")) as T, body };
}

export function stripFrontmatter(content: string): string {
  return split(content).body;
}

function readFields(head: string): Fields {
  const lines = head.split("\n").filter((line) => line.trim());
  const plain = lines.map((line) => PLAIN_FIELD.exec(line.trimEnd())?.slice(1));
  if (plain.every((field) => field !== undefined)) return Object.fromEntries(plain);
  let fields: unknown;
  try {
    fields = yaml().parseLenientYaml(head) ?? {};
  } catch (thrown) {
    throw new UsageError(`The front matter is not valid YAML: ${messageOf(thrown)}`, { cause: thrown });
  }
  if (typeof fields === "object" && !Array.isArray(fields)) return fields as Fields;
  throw new UsageError('The front matter must be lines of the form "name: value".');
}
