import type { ImageContent } from "../ai/types/messages.ts";
import { onAbort } from "../base/async/abort.ts";
import { PinionError } from "../base/errors.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import type { RpcInput, RpcResult } from "../commands/types.ts";
import type { JsonAgentSessionEvent } from "../protocol/types.ts";
import type { RunResult } from "../session/run/result.ts";
import { CommandMethods } from "./command-methods.ts";
import { RunWatch } from "./run-watch.ts";
import type { ClientRunOptions, RpcEventListener } from "./types.ts";

type RunCommand = RpcInput<"prompt" | "continue">;

const DEFAULT_WAIT_MS = 60_000;

/** Everything that a client can do, whatever carries its records. */
export abstract class AgentClient extends CommandMethods {
  /** Runs a prompt to its end. It rejects when no run started or the agent is lost; how a run ended is in its result. */
  run<Output = unknown>(message: string, { signal, ...options }: ClientRunOptions = {}): Promise<RunResult<Output>> {
    return this.#resultOf({ type: "prompt", message, ...options }, signal);
  }

  /** Runs with no new message, as after a limit. */
  continue<Output = unknown>({
    signal,
    ...options
  }: Omit<ClientRunOptions, "images"> = {}): Promise<RunResult<Output>> {
    return this.#resultOf({ type: "continue", ...options }, signal);
  }

  /** Sends a prompt, and resolves to the events of its run. */
  async promptAndWait(
    message: string,
    images?: ImageContent[],
    timeout = DEFAULT_WAIT_MS,
  ): Promise<JsonAgentSessionEvent[]> {
    const events: JsonAgentSessionEvent[] = [];
    await this.#settled({
      command: { type: "prompt", message, images },
      timeout,
      onEvent: (event) => events.push(event),
    });
    return events;
  }

  /** The events from now until the next `agent_settled`. */
  async collectEvents(timeout = DEFAULT_WAIT_MS): Promise<JsonAgentSessionEvent[]> {
    const events: JsonAgentSessionEvent[] = [];
    await this.#settled({ timeout, onEvent: (event) => events.push(event) });
    return events;
  }

  /** Resolves when no run is in progress, which may be at once. */
  async waitForIdle(timeout = DEFAULT_WAIT_MS): Promise<void> {
    await this.#settled({ command: { type: "get_state" }, timeout });
  }

  async #resultOf<Output>(command: RunCommand, signal: AbortSignal | undefined): Promise<RunResult<Output>> {
    const settled = this.#settled({ command });
    // If the abort cannot be sent, `settled` fails for the same cause.
    const stopListening = onAbort(signal, () => void Promise.allSettled([this.abort()]));
    const result = await settled.finally(stopListening);
    if (!result) throw new PinionError("An extension handled the prompt, so there was no run. Use prompt() for it.");
    return result as RunResult<Output>;
  }

  /** Waits for the first `agent_settled` after the command's response, unless that shows that none will come. */
  #settled(wait: {
    command?: RunCommand | RpcInput<"get_state">;
    timeout?: number;
    onEvent?: RpcEventListener;
  }): Promise<RunResult | undefined> {
    const { command, timeout, onEvent } = wait;
    return this.until((resolve, reject) => {
      const watch = new RunWatch({ resolve, reject, onEvent, needsResult: command?.type !== "get_state" });
      const onData = (data: unknown, position: number): void => {
        const { disposition, isStreaming } = data as Partial<RpcResult<"prompt"> & RpcResult<"get_state">>;
        if (disposition === "handled" || isStreaming === false) resolve(undefined);
        else watch.begin(position);
      };
      const forget = command && this.send(command, onData, reject);
      if (!command) watch.begin(this.position);
      this.watches.add(watch);
      const giveUp = (): void => reject(new PinionError(`The run did not settle within ${timeout} ms.`));
      const timer = timeout === undefined ? undefined : setTimeout(giveUp, Math.min(timeout, MAX_TIMER_MS));
      return () => {
        clearTimeout(timer);
        this.watches.delete(watch);
        forget?.();
      };
    });
  }
}
