import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expandHome } from "../../config/paths.ts";
import { orElse, resolveLinks, statsOf } from "./paths.ts";

const MAX_BYTES = 1024 * 1024;
const MAX_FILES = 100;
/** A section's header, a variable with its value, or a comment. */
const TOKEN =
  /\[([\w.-]+)(?:\s+"(?:\\.|[^"\\])*")?\]|([\w-]+)[ \t]*(?:=((?:"(?:\\[\s\S]|[^"\\])*"|\\[\s\S]|[^"\\#;\n])*))?|[#;].*/g;

export interface GitConfig {
  /** The files that were asked for, and all that they include under any condition, whether or not they exist. */
  files: string[];
  /** Every value of a `section.name`, in lower case and without any subsection. */
  values(key: string): string[];
}

/** Read here, as asking git would cost a process for each call of a tool. */
export function readGitConfig(...paths: string[]): GitConfig {
  const files = new Set<string>();
  const entries: [key: string, value: string][] = [];
  const visit = (file: string): void => {
    if (files.has(file) || files.size >= MAX_FILES) return;
    files.add(file);
    let section = "";
    for (const [, header, name, written = "true"] of readGitFile(file).replaceAll("\r\n", "\n").matchAll(TOKEN)) {
      section = header ?? section;
      if (!name) continue;
      const key = `${section}.${name}`.toLowerCase();
      const value = written.trim().replace(/\\\n|\\(.)|"/g, "$1");
      entries.push([key, value]);
      if (/^include(if)?\.path$/.test(key)) visit(gitPath(value, dirname(file)));
    }
  };
  paths.forEach(visit);
  return { files: [...files], values: (wanted) => entries.flatMap(([key, value]) => (key === wanted ? [value] : [])) };
}

/** Not normalised, since `..` after a link is for the file system to settle. */
export function gitPath(written: string, base: string): string {
  const path = expandHome(written);
  return path.startsWith("/") ? path : `${base}/${path}`;
}

/** Empty for anything but a small regular file. */
export function readGitFile(path: string): string {
  const stats = statsOf(resolveLinks(path).real);
  return stats?.isFile() && stats.size <= MAX_BYTES ? orElse(() => readFileSync(path, "utf8").trim(), "") : "";
}
