import { InteractiveMode } from "../modes/interactive/interactive-mode.ts";
import type { TrustQuestions } from "../modes/interactive/trust-questions.ts";
import { watchSignals } from "../modes/signals.ts";
import type { Arguments } from "./arguments.ts";
import { readPromptInput } from "./prompt-input.ts";
import type { ServiceSource } from "./services.ts";
import { startRuntime } from "./start-runtime.ts";

export { TrustQuestions } from "../modes/interactive/trust-questions.ts";

/** Opens the terminal interface as the command line says, and returns its exit code. */
export async function runTerminal(args: Arguments, source: ServiceSource, trust: TrustQuestions): Promise<number> {
  const { flags } = args;
  // Until the mode takes over there is nothing to save.
  const signals = watchSignals(() => process.exit(signals.exitCode));
  const runtime = await startRuntime(args, source);
  const { autoResize } = runtime.session.settingsManager.current.images;
  const { messages, ...first } = await readPromptInput(args, process.cwd(), autoResize);
  const mode = new InteractiveMode(runtime, {
    ...first,
    initialMessages: messages,
    resume: flags.resume,
    verbose: flags.verbose,
    initialThemeSetting: flags["use-theme"],
  });
  trust.app = mode.app;
  signals.stop();
  return mode.run();
}
