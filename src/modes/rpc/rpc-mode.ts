import { onAbort, whenAborted } from "../../base/async/abort.ts";
import { ExitCode, messageOf } from "../../base/errors.ts";
import { Dispatcher, failure } from "../../commands/dispatcher.ts";
import { findCommand } from "../../commands/table.ts";
import type { RpcResponse } from "../../commands/types.ts";
import { encodeResponse } from "../../commands/wire-response.ts";
import { createEventEncoder } from "../../protocol/wire-event.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import { Output, report } from "../output.ts";
import { watchSignals } from "../signals.ts";
import { readRecords } from "./input.ts";

/** Serves commands from stdin until it closes or a signal comes, and disposes the runtime. Returns the exit code. */
export async function runRpcMode(runtime: AgentSessionRuntime): Promise<number> {
  const output = new Output();
  const encodeEvent = createEventEncoder();
  const leaving = new AbortController();
  const dispatcher = new Dispatcher(runtime, {
    send: (event) => output.write(`${encodeEvent(event)}\n`),
    backlog: () => output.backlog(),
    onLateFailure: (thrown) => report({ type: "error", message: messageOf(thrown) }),
    // A handler may ask before its command has been answered, or its run has settled.
    onShutdown: () => void runtime.waitForIdle().then(() => leaving.abort()),
  });
  const respond = (response: RpcResponse, answered: () => void): void => {
    const isSilent = response.success && findCommand(response.command)?.isAnswer;
    if (!isSilent) output.write(`${encodeResponse(response)}\n`);
    for (const diagnostic of runtime.takeUnreportedDiagnostics()) report(diagnostic);
    void Promise.resolve(output.backlog()).then(answered);
  };

  const stopping = new AbortController();
  const signals = watchSignals(() => stopping.abort());
  if (process.env.PINION_STOP_ON_EOF === "1") process.stdin.once("end", signals.shutDown);
  // It is about this process's input, and must not reach an agent that a command starts.
  delete process.env.PINION_STOP_ON_EOF;
  onAbort(output.closed, () => stopping.abort());
  onAbort(stopping.signal, () => dispatcher.stop());
  try {
    await Promise.race([
      whenAborted(stopping.signal),
      dispatcher.started.then(() => whenAborted(leaving.signal)),
      readRecords(process.stdin, {
        onRecord: (record, answered) => dispatcher.dispatch(record, (response) => respond(response, answered)),
        onUnreadable: (problem, answered) => respond(failure("parse", `Failed to parse command: ${problem}`), answered),
      }),
    ]);
  } finally {
    process.stdin.destroy();
    await dispatcher.finish();
    await runtime.dispose();
    dispatcher.dispose();
    await output.finish().finally(signals.stop);
  }
  await dispatcher.started;
  return signals.exitCode ?? ExitCode.done;
}
