import { ExitCode, UsageError } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { resolvePath } from "../config/paths.ts";
import { noModelError } from "../models/initial-model.ts";
import { showProgress } from "../models/local/progress.ts";
import { ModelRuntime } from "../models/model-runtime.ts";
import { print } from "../modes/output.ts";
import { runPrintMode } from "../modes/print/print-mode.ts";
import { watchSignals } from "../modes/signals.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import type { Flags } from "./flags.ts";
import { readPromptInput } from "./prompt-input.ts";
import { startSession } from "./start-session.ts";

/** Runs one command line, and returns its exit code. */
export async function main(argv: string[]): Promise<number> {
  const args = parseArguments(argv);
  const { flags } = args;
  if (flags.version) return printed(`${VERSION}\n`);
  if (flags.help) return printed((await import("./help.ts")).helpText());
  exportToChildren(flags);

  let showDownload: ReturnType<typeof showProgress> | undefined;
  const modelRuntime = await ModelRuntime.create({
    onLocalProgress(progress) {
      showDownload ??= showProgress(process.stderr);
      showDownload(progress);
    },
  });
  try {
    if (flags["list-models"] === undefined) return await runOnce(args, modelRuntime);
    const { modelTable } = await import("./list-models.ts");
    return await printed(modelTable(modelRuntime.getAvailableSnapshot(), flags["list-models"]));
  } finally {
    await modelRuntime.dispose();
  }
}

async function runOnce(args: Arguments, modelRuntime: ModelRuntime): Promise<number> {
  // Until the run starts there is nothing to save.
  const signals = watchSignals(() => process.exit(signals.exitCode));
  const session = await startSession(args.flags, modelRuntime);
  try {
    if (!session.model) throw noModelError();
    const input = await readPromptInput(args, process.cwd(), session.settingsManager.current.images.autoResize);
    if (!input.initialMessage) throw new UsageError('There is no prompt. Give one as in pinion -p "…", or pipe it in.');
    await modelRuntime.prepare(session.model);
    signals.stop();
    return await runPrintMode(session, { ...input, mode: args.flags.mode ?? "text" });
  } finally {
    session.dispose();
  }
}

/** The model's commands may start this program or Pi again, and should find the same set-up. */
function exportToChildren(flags: Flags): void {
  Object.assign(process.env, { AI_AGENT: "pi", PI_CODING_AGENT: "true" });
  if (flags["agent-dir"]) process.env.PI_CODING_AGENT_DIR = resolvePath(flags["agent-dir"], ".");
  if (flags.offline) process.env.PI_OFFLINE = "1";
}

async function printed(text: string): Promise<number> {
  await print(text);
  return ExitCode.done;
}
