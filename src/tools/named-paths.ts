import { resolvePath } from "../config/paths.ts";

const FILE_TOOLS = ["read", "edit", "write", "grep", "find", "ls"];
const MAX_COMMAND_LENGTH = 8192;
const MAX_PATHS = 64;
const WORD = /(?:[^\s"'\\;&|<>()`]|\\.|"[^"]*"|'[^']*')+/g;
const QUOTING = /\\(.)|"([^"]*)"|'([^']*)'/g;

/** The absolute paths that a call of a built-in tool plainly names. Nothing need exist at them. */
export function pathsNamedBy(call: { name: string; arguments: Record<string, unknown> }, cwd: string): string[] {
  const { path, command } = call.arguments;
  const name = call.name.trim();
  if (name === "bash") return typeof command === "string" ? pathsInCommand(command, cwd) : [];
  return FILE_TOOLS.includes(name) && typeof path === "string" ? [resolvePath(path, cwd)] : [];
}

/** Each word that could be a path. `cd` is followed, and nothing is expanded. */
export function pathsInCommand(command: string, cwd: string): string[] {
  const paths = new Set<string>();
  let folder = cwd;
  let previous = "";
  // The lines of a here-document are data.
  const script = command
    .slice(0, MAX_COMMAND_LENGTH)
    .replace(/(<<-? ?["']?(\w+).*)\n[\s\S]*?(?:\n\t*\2(?=\n)|$)/g, "$1");
  for (const [quoted] of script.matchAll(WORD)) {
    const word = quoted.replace(QUOTING, "$1$2$3").replace(/^[\w-]+=/, "");
    if (!word || word.startsWith("-")) continue;
    const path = resolvePath(word, folder);
    if (previous === "cd" || previous === "pushd") folder = path;
    previous = word;
    if (paths.add(path).size === MAX_PATHS) break;
  }
  return [...paths];
}
