import { messageOf } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import type { RpcInput } from "../commands/types.ts";
import type { RpcDialog, RpcEvent, RpcToolRequest } from "../protocol/types.ts";
import type { ClientTool, ClientToolResult, DialogHandler } from "./types.ts";

type Reply = RpcInput<"tool_response" | "extension_ui_response">;

const DIALOG_METHODS = ["select", "confirm", "input", "editor"];

export function isDialog(event: RpcEvent): event is RpcDialog {
  return event.type === "extension_ui_request" && DIALOG_METHODS.includes(event.method);
}

/** Answers what the agent asks of its client: tool calls and dialogs. */
export class RequestHandler {
  tools: ClientTool[] = [];
  onDialog: DialogHandler | undefined;
  /** Whether what this client has no function for is refused. Otherwise it is left to the session's other clients. */
  refusesUnknown = true;
  readonly #running = new Map<string, AbortController>();
  readonly #send: (answer: Reply) => Promise<void>;

  constructor(send: (answer: Reply) => Promise<void>) {
    this.#send = send;
  }

  handle(event: RpcEvent): void {
    if (event.type === "tool_request") this.#callTool(event);
    else if (event.type === "tool_cancel" || event.type === "extension_ui_closed") this.#running.get(event.id)?.abort();
    else if (isDialog(event) && (this.onDialog || this.refusesUnknown)) void this.#showDialog(event);
  }

  abortAll(): void {
    for (const controller of this.#running.values()) controller.abort();
  }

  #callTool({ id, toolName, args }: RpcToolRequest): void {
    const tool = this.tools.find(({ name }) => name === toolName);
    if (!tool && !this.refusesUnknown) return;
    const head = { type: "tool_response", id } as const;
    void this.#answer(
      id,
      async (signal) => {
        if (!tool) throw new Error(`The client has no function for the tool "${toolName}".`);
        return { ...head, ...toResult(await tool.execute(args, signal)) };
      },
      (thrown) => ({ ...head, content: messageOf(thrown), isError: true }),
    );
  }

  #showDialog(dialog: RpcDialog): Promise<void> {
    const head = { type: "extension_ui_response", id: dialog.id } as const;
    const cancelled = { ...head, cancelled: true };
    return this.#answer(
      dialog.id,
      async (signal) => {
        const answer = await this.onDialog?.(dialog, signal);
        if (dialog.method === "confirm" && answer && typeof answer === "object")
          return { ...head, confirmed: answer.confirmed === true, scope: answer.scope, reason: answer.reason };
        if (dialog.method === "confirm")
          return answer === undefined ? cancelled : { ...head, confirmed: answer === true };
        const fits = typeof answer === "string" && (dialog.method !== "select" || dialog.options.includes(answer));
        return fits ? { ...head, value: answer } : cancelled;
      },
      () => cancelled,
    );
  }

  async #answer(
    id: string,
    work: (signal: AbortSignal) => Promise<Reply>,
    onFailure: (thrown: unknown) => Reply,
  ): Promise<void> {
    const controller = new AbortController();
    this.#running.set(id, controller);
    const sendIfWanted = async (answer: Reply): Promise<void> => {
      if (!controller.signal.aborted) await this.#send(answer);
    };
    // If even the failure cannot be sent, the connection is gone, and the waiting calls report that.
    await Promise.allSettled([
      work(controller.signal)
        .then(sendIfWanted)
        .catch((thrown: unknown) => sendIfWanted(onFailure(thrown))),
    ]);
    this.#running.delete(id);
  }
}

function toResult(value: unknown): { content: string | ClientToolResult["content"]; isError?: boolean } {
  if (typeof value === "string") return { content: value };
  if (isToolResult(value)) return { content: value.content, isError: value.isError === true };
  return { content: JSON.stringify(value) ?? "" };
}

function isToolResult(value: unknown): value is ClientToolResult {
  const isBlock = (block: unknown): boolean => {
    if (!isRecord(block)) return false;
    if (block.type === "text") return typeof block.text === "string";
    return block.type === "image" && typeof block.data === "string" && typeof block.mimeType === "string";
  };
  return isRecord(value) && Array.isArray(value.content) && value.content.length > 0 && value.content.every(isBlock);
}
