// An entry of its own: most front matter is plain enough not to need it.
import { parse } from "yaml";

/**
 * Reads YAML as people write it in front matter. Where a field is not valid YAML but is plainly a line of text, such as
 * `description: Use when: asked` or `argument-hint: [a] [b]`, the text is its value.
 */
export function parseLenientYaml(text: string): unknown {
  try {
    return parseYaml(text);
  } catch {
    return parseYaml(
      text
        .split(/\n(?=[\w-]+:)/)
        .map(quoteIfInvalid)
        .join("\n"),
    );
  }
}

function parseYaml(text: string): unknown {
  // The search for repeated keys takes quadratic time. The last one counts, as in plain front matter.
  return parse(text, { logLevel: "error", prettyErrors: false, uniqueKeys: false });
}

function quoteIfInvalid(field: string): string {
  try {
    parseYaml(field);
    return field;
  } catch {
    const [, key, value = ""] = /^([\w-]+):[ \t]*(\S.*)$/s.exec(field.replace(/^#.*/gm, "").trim()) ?? [];
    const isUnclosed = /^(?:\[[^\]]*|\{[^}]*|"[^"]*|'[^']*)$/.test(value);
    if (!key || isUnclosed || /^[|>]/.test(value)) return field;
    return `${key}: ${JSON.stringify(
      value
        .split("\n")
        .map((line) => line.trim())
        .join(" "),
    )}`;
  }
}
