import { toJson } from "../base/json/json.ts";
import type { SessionTreeNode } from "../history/entries.ts";
import type { RpcResponse } from "./types.ts";

/** A response as one line of JSON, without its line feed. */
export function encodeResponse(response: RpcResponse): string {
  if (!response.success || response.command !== "get_tree") return toJson(response);
  const { data, ...head } = response;
  return `${unclosed(head)},"data":{"tree":${encodeTree(data.tree)},"leafId":${toJson(data.leafId)}}}`;
}

/** A conversation nests one level for each entry, which is more than `JSON.stringify` has stack for. */
function encodeTree(roots: SessionTreeNode[]): string {
  let json = "[";
  const levels = [{ nodes: roots, next: 0 }];
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const node = level.nodes[level.next++];
    if (node) {
      const { children, ...fields } = node;
      json += `${level.next > 1 ? "," : ""}${unclosed(fields)},"children":[`;
      levels.push({ nodes: children, next: 0 });
    } else {
      levels.pop();
      json += levels.length > 0 ? "]}" : "]";
    }
  }
  return json;
}

function unclosed(fields: object): string {
  return toJson(fields).slice(0, -1);
}
