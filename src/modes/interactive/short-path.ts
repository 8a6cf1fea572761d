import { homedir } from "node:os";
import { sep } from "node:path";

export function shortPath(path: string): string {
  const home = homedir();
  return `${path}${sep}`.startsWith(home + sep) ? `~${path.slice(home.length)}` : path;
}
