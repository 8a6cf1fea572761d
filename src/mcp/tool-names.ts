import { createHash } from "node:crypto";
import { namespaceOf } from "./server-config.ts";

const MAX_NAME_LENGTH = 64;
const HASH_LENGTH = 8;

/** Names that providers accept. A name, once given, means the same tool for the rest of the session. */
export class ToolNames {
  readonly #given = new Map<string, string>();
  readonly #taken = new Set<string>();

  assign<Tool extends { name: string }>(server: string, tools: Tool[]): [name: string, tool: Tool][] {
    const plainName = ({ name }: Tool): string => `${namespaceOf(server)}__${name.replace(/\W/g, "_")}`;
    const distinct = [...new Map(tools.map((tool) => [tool.name, tool])).values()];
    const uses = new Map<string, number>();
    for (const plain of distinct.map(plainName)) uses.set(plain, (uses.get(plain) ?? 0) + 1);
    return distinct.map((tool) => {
      const key = `${server}\0${tool.name}`;
      const plain = plainName(tool);
      const usable = plain.length <= MAX_NAME_LENGTH && uses.get(plain) === 1 && !this.#taken.has(plain);
      const name = this.#given.get(key) ?? (usable ? plain : withHash(plain, key));
      this.#given.set(key, name);
      this.#taken.add(name);
      return [name, tool];
    });
  }
}

function withHash(name: string, key: string): string {
  const hash = createHash("sha256").update(key).digest("hex").slice(0, HASH_LENGTH);
  return `${name.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}_${hash}`;
}
