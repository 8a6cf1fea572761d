import { EventStream } from "../../ai/stream/event-stream.ts";
import type { AgentSessionEvent, AgentSessionEventListener } from "../events.ts";
import type { RunResult } from "./result.ts";

/** Await it for the result, or read its events with `for await`. Leaving the loop early does not stop the run. */
export interface RunHandle<Output = unknown> extends Promise<RunResult<Output>>, AsyncIterable<AgentSessionEvent> {}

export function watchRun<Output>(
  subscribe: (listener: AgentSessionEventListener) => () => void,
  start: () => Promise<RunResult>,
): RunHandle<Output> {
  const events = new EventStream<AgentSessionEvent>(
    (event) => event.type === "agent_settled",
    (event) => event,
  );
  const unsubscribe = subscribe((event) => events.push(event));
  const result = start().finally(() => {
    unsubscribe();
    events.end();
  }) as Promise<RunResult<Output>>;
  return Object.assign(result, {
    async *[Symbol.asyncIterator](): AsyncIterator<AgentSessionEvent> {
      // A refusal to start is thrown from this loop, so it is not an unhandled rejection as well.
      result.catch(() => {});
      yield* events;
      await result;
    },
  });
}
