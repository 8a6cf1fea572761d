// The client refuses a tool's whole result for one flaw. The call has had its effect, and the model would repeat it.
import { isSpecType, type JSONRPCMessage } from "@modelcontextprotocol/client";
import { isRecord } from "../base/json/json.ts";

const DATA_URL_PREFIX = /^data:[^,]*;base64,/;

/** Gives a tool's result the shape that the protocol asks for. Other messages stay as they are. */
export function mendToolResult(message: JSONRPCMessage): void {
  if (!("result" in message)) return;
  const { result } = message;
  if (result.content !== undefined) result.content = [result.content].flat().map(validBlock);
  // Only the stateless protocol, whose results state their type, allows data that is no object.
  if (result.structuredContent !== undefined && !isRecord(result.structuredContent) && !result.resultType)
    result.structuredContent = result.structuredContent === null ? undefined : { result: result.structuredContent };
}

/** What is of no known kind reaches the model as JSON. */
function validBlock(block: unknown): unknown {
  if (!isRecord(block)) return { type: "text", text: typeof block === "string" ? block : JSON.stringify(block) };
  if (isValid(block)) return block;
  // Annotations are only hints, and their dates often lack a time zone.
  const { annotations: _annotations, ...mended } = block;
  if (typeof mended.data === "string") mended.data = mended.data.replace(DATA_URL_PREFIX, "");
  return isValid(mended) ? mended : { type: "text", text: JSON.stringify(block) };
}

function isValid(block: unknown): boolean {
  return isSpecType.ContentBlock(block);
}
