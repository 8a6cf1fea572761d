import { PinionError, UsageError } from "../base/errors.ts";
import { uuidv7 } from "../base/ids.ts";
import type { JsonObject } from "../base/json/json.ts";
import { normalizeSchema } from "../base/json/schema-walk.ts";
import { DEFAULT_TOOL_TIMEOUT_MS, type ToolAnswer } from "../protocol/client-tools.ts";
import type { RpcClientEvent, RpcToolRequest } from "../protocol/events.ts";
import type { RpcToolDeclaration } from "../protocol/types.ts";
import type { AgentSession } from "../sdk/agent-session.ts";
import type { AnyToolDefinition } from "../tools/definition.ts";
import { OpenRequests } from "./open-requests.ts";

/** Tools that the model calls and the client runs. They belong to the connection, so they outlive a session. */
export class ClientTools {
  readonly requests: OpenRequests<RpcToolRequest, ToolAnswer>;
  #definitions: AnyToolDefinition[] = [];

  constructor(send: (event: RpcClientEvent) => void) {
    this.requests = new OpenRequests<RpcToolRequest, ToolAnswer>(send, (id, outcome) => {
      if ("ended" in outcome) send({ type: "tool_cancel", id });
    });
  }

  /** Puts `tools` in place of the client's earlier ones. If one is refused, nothing changes. */
  async replace(session: AgentSession, tools: RpcToolDeclaration[]): Promise<void> {
    const { assertValidSchema } = await import("../base/json/check-schema.ts");
    const earlier = this.#definitions;
    const taken = new Set(namesOf(session.getAllTools()));
    for (const { name } of earlier) taken.delete(name);
    for (const { name, parameters } of tools) {
      if (taken.has(name)) throw new UsageError(`There is already a tool named "${name}". Choose another name.`);
      taken.add(name);
      assertValidSchema(parameters, `"parameters" of the tool "${name}"`);
      if ("type" in parameters && parameters.type !== "object") {
        throw new UsageError(`"parameters" of the tool "${name}" must have "type": "object".`);
      }
    }
    this.#swap(
      session,
      tools.map((tool) => this.#define(tool)),
    );
    const allowed = new Set(namesOf(session.getAllTools()));
    const forbidden = tools.find(({ name }) => !allowed.has(name));
    if (!forbidden) return;
    this.#swap(session, earlier);
    throw new UsageError(`The tool "${forbidden.name}" is excluded from this session. Choose another name.`);
  }

  addTo(session: AgentSession): void {
    if (this.#definitions.length > 0) session.registerTools(this.#definitions);
  }

  has(name: string): boolean {
    return namesOf(this.#definitions).includes(name);
  }

  #swap(session: AgentSession, definitions: AnyToolDefinition[]): void {
    session.unregisterTools(namesOf(this.#definitions));
    this.#definitions = definitions;
    this.addTo(session);
  }

  #define({
    name,
    description,
    parameters,
    timeoutMs = DEFAULT_TOOL_TIMEOUT_MS,
  }: RpcToolDeclaration): AnyToolDefinition {
    const failures = {
      timeout: `The tool "${name}" gave no answer within ${timeoutMs} ms.`,
      aborted: `The call of "${name}" was aborted.`,
      disconnected: `The program that runs the tool "${name}" has disconnected.`,
    };
    return {
      name,
      label: name,
      description,
      parameters: { type: "object", ...normalizeSchema(parameters) },
      execute: async (toolCallId, args: JsonObject, signal) => {
        const request = { type: "tool_request", id: uuidv7(), toolCallId, toolName: name, args } as const;
        const outcome = await this.requests.ask(request, timeoutMs, signal);
        if ("ended" in outcome) throw new PinionError(failures[outcome.ended]);
        const { content, isError } = outcome.answer;
        return {
          content: typeof content === "string" ? [{ type: "text", text: content }] : content,
          details: undefined,
          isError,
        };
      },
    };
  }
}

function namesOf(tools: { name: string }[]): string[] {
  return tools.map(({ name }) => name);
}
