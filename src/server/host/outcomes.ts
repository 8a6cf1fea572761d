import type { RpcResponse } from "../../commands/types.ts";
import type { RpcClientEvent } from "../../protocol/events.ts";
import type { AgentSessionEvent } from "../../session/events.ts";
import type { RunResult } from "../../session/run/result.ts";
import { Run } from "../../session/run/run.ts";

/** What cut an extension's command short. */
interface Mishap {
  status: "failed" | "aborted";
  error: string;
}

/** Tells a client that waits how its prompt ended, whether that started a run or an extension took it. */
export class Outcomes {
  readonly #awaiting: ((result: RunResult) => void)[] = [];
  /** A new object for each, so that a later one can be told from an earlier. */
  #latestMishap: Mishap | undefined;

  observe(event: AgentSessionEvent | RpcClientEvent): void {
    if (event.type === "agent_settled") {
      for (const resolve of this.#awaiting.splice(0)) resolve(event.result);
    } else if (event.type === "extension_error" && event.event === "command") {
      this.#latestMishap = { status: "failed", error: `The extension ${event.extensionPath} failed: ${event.error}` };
    }
  }

  noteAbort(): void {
    this.#latestMishap = { status: "aborted", error: "The run was aborted." };
  }

  /** The result of the next run to settle. */
  next(): Promise<RunResult> {
    return new Promise((resolve) => this.#awaiting.push(resolve));
  }

  /**
   * Call it before a prompt is sent. If an extension takes the prompt, the returned function gives its result, from that
   * of any run that the extension started.
   */
  expectHandled(): (started: RunResult | undefined) => RunResult {
    const earlier = this.#latestMishap;
    return (started) => {
      const result = started ?? new Run({}).finish();
      if (this.#latestMishap === earlier || result.status !== "completed") return result;
      return { ...result, ...this.#latestMishap, text: "", output: undefined };
    };
  }
}

/** What became of the message that a command carried. */
export function dispositionOf(response: RpcResponse): "started" | "queued" | "handled" | undefined {
  const data = "data" in response ? response.data : undefined;
  return data && "disposition" in data ? data.disposition : undefined;
}
