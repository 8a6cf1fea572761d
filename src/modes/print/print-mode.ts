import { isatty } from "node:tty";
import type { ImageContent } from "../../ai/messages.ts";
import { onAbort } from "../../base/abort.ts";
import { ExitCode } from "../../base/errors.ts";
import { toJson } from "../../base/json.ts";
import { createEventEncoder } from "../../protocol/wire-event.ts";
import type { AgentSession } from "../../session/agent-session.ts";
import type { RunResult } from "../../session/run-result.ts";
import { Output, report } from "../output.ts";
import { watchSignals } from "../signals.ts";
import { showProgress } from "./progress.ts";

export interface PrintModeOptions {
  mode: "text" | "json";
  initialMessage?: string;
  initialImages?: ImageContent[];
  /** Further prompts, each sent when the one before has completed. */
  messages?: string[];
}

/** Runs the prompts and prints the last answer, or every event. Returns the exit code. */
export async function runPrintMode(session: AgentSession, options: PrintModeOptions): Promise<number> {
  const output = new Output();
  const signals = watchSignals(() => void session.abort());
  onAbort(output.closed, () => void session.abort());
  if (options.mode === "json") streamEvents(session, output);
  else if (isatty(2)) session.subscribe(showProgress);

  try {
    let result: RunResult | undefined;
    let images = options.initialImages;
    for (const prompt of [options.initialMessage ?? [], options.messages ?? []].flat()) {
      result = await session.run(prompt, { images });
      images = undefined;
      if (result.status !== "completed") break;
    }
    if (result?.status === "completed" && options.mode === "text") output.writeText(`${result.text}\n`);
    await output.finish();
    if (signals.exitCode) return signals.exitCode;
    if (!result || result.status === "completed") return ExitCode.done;
    if (result.status === "failed" || !output.closed.aborted)
      report({ type: "error", message: result.error ?? "The run was aborted." });
    return ExitCode.failed;
  } finally {
    signals.stop();
  }
}

function streamEvents(session: AgentSession, output: Output): void {
  const encode = createEventEncoder();
  output.write(`${toJson(session.sessionManager.getHeader())}\n`);
  session.subscribe((event) => output.write(`${encode(event)}\n`));
  // The loop waits for an agent's subscribers, so a slow reader slows the model's stream and memory stays flat.
  session.agent.subscribe(() => output.backlog());
}
