import { setImmediate as nextTick } from "node:timers/promises";
import { type AnyMessage, RequestError } from "@agentclientprotocol/sdk";
import { onAbort, whenAborted } from "../../base/async/abort.ts";
import { ExitCode } from "../../base/errors.ts";
import { toJson } from "../../base/json/json.ts";
import { Output } from "../output.ts";
import { readRecords } from "../rpc/input.ts";
import { watchSignals } from "../signals.ts";
import { createApp } from "./app.ts";
import { type SessionSource, Threads } from "./threads.ts";

/** Serves an editor on stdin and stdout until it leaves or a signal comes. Returns the exit code. */
export async function runAcpMode(source: SessionSource): Promise<number> {
  const output = new Output();
  const send = (message: AnyMessage): void => output.write(`${toJson(message)}\n`);
  const incoming = new TransformStream<AnyMessage, AnyMessage>();
  const inbox = incoming.writable.getWriter();
  const threads = new Threads(source);
  const { app, answered } = createApp(threads, () => output.backlog());
  app.connect({ readable: incoming.readable, writable: new WritableStream({ write: send }) });

  const stopping = new AbortController();
  const signals = watchSignals(() => stopping.abort());
  onAbort(output.closed, () => stopping.abort());
  try {
    await Promise.race([
      whenAborted(stopping.signal),
      readRecords(process.stdin, {
        onRecord: (record, taken) => void inbox.write(record as AnyMessage).then(taken, taken),
        onUnreadable(problem, taken) {
          send({ jsonrpc: "2.0", id: null, error: RequestError.parseError(undefined, problem).toErrorResponse() });
          taken();
        },
      }),
    ]);
  } finally {
    process.stdin.destroy();
    // The SDK passes messages on through promises, so it takes a tick for the last ones to get in, and to get out.
    await nextTick();
    await threads.closeAll();
    await answered();
    await nextTick();
    await output.finish().finally(signals.stop);
  }
  return signals.exitCode ?? ExitCode.done;
}
