import { PinionError, UsageError } from "../base/errors.ts";
import { uuidv7 } from "../base/ids.ts";
import { DEFAULT_TOOL_TIMEOUT_MS } from "../protocol/commands/tools.ts";
import type { RpcClientEvent, RpcToolRequest } from "../protocol/events.ts";
import type { RpcParams, RpcToolDeclaration } from "../protocol/types.ts";
import type { AgentSession } from "../session/agent-session.ts";
import type { AnyToolDefinition } from "../tools/definition.ts";
import { OpenRequests } from "./open-requests.ts";

type Answer = RpcParams<"tool_response">;

/** Tools that the model calls and the client runs. They belong to the connection, so they outlive a session. */
export class ClientTools {
  readonly #calls: OpenRequests<RpcToolRequest, Answer>;
  #definitions: AnyToolDefinition[] = [];

  constructor(send: (event: RpcClientEvent) => void) {
    this.#calls = new OpenRequests(send, (id, outcome) => {
      if ("ended" in outcome) send({ type: "tool_cancel", id });
    });
  }

  /** Puts `tools` in place of the client's earlier ones. If one is refused, nothing changes. */
  replace(session: AgentSession, tools: RpcToolDeclaration[]): void {
    const earlier = this.#definitions.map(({ name }) => name);
    const taken = new Set(session.getAllTools().map(({ name }) => name));
    for (const name of earlier) taken.delete(name);
    for (const { name, parameters } of tools) {
      if (taken.has(name)) throw new UsageError(`There is already a tool named "${name}". Choose another name.`);
      if ("type" in parameters && parameters.type !== "object") {
        throw new UsageError(`The parameters of "${name}" must be a JSON Schema with "type": "object".`);
      }
      taken.add(name);
    }
    session.unregisterTools(earlier);
    this.#definitions = tools.map((tool) => this.#define(tool));
    this.addTo(session);
  }

  addTo(session: AgentSession): void {
    if (this.#definitions.length > 0) session.registerTools(this.#definitions);
  }

  /** Returns whether the call was still open. */
  answer(answer: Answer): boolean {
    return this.#calls.answer(answer.id, answer);
  }

  list(): RpcToolRequest[] {
    return this.#calls.list();
  }

  /** Fails the open calls and all later ones. */
  disconnect(): void {
    this.#calls.disconnect();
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
      parameters: { type: "object", ...parameters },
      execute: async (toolCallId, args, signal) => {
        const request = { type: "tool_request", id: uuidv7(), toolCallId, toolName: name, args } as const;
        const outcome = await this.#calls.ask(request, timeoutMs, signal);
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
