import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, UsageError } from "../../base/errors.ts";
import type { Chat, Llama, LlamaModule } from "./llama-types.ts";

export interface ModelFiles {
  /** The folder in which node-llama-cpp is installed. */
  engine: string;
  weights: string;
}

export interface LoadedModel {
  chat: Chat;
  dispose(): Promise<void>;
}

/** Loads a model, with as much of `contextWindow` as its training and this machine's memory allow. */
export async function loadModel(files: ModelFiles, contextWindow: number, signal: AbortSignal): Promise<LoadedModel> {
  const { llama, LlamaChat } = await startEngine(files.engine);
  try {
    // A thread that waits for a core stalls all the others, so one core is left to the rest of the machine.
    llama.maxThreads = Math.max(1, Math.min(llama.cpuMathCores, availableParallelism() - 1));
    const weights = await llama.loadModel({ modelPath: files.weights, loadSignal: signal });
    const context = await weights.createContext({ contextSize: { max: contextWindow } });
    return { chat: new LlamaChat({ contextSequence: context.getSequence() }), dispose: () => llama.dispose() };
  } catch (error) {
    await llama.dispose();
    signal.throwIfAborted();
    const mend =
      "The file may be damaged, too large for this machine's memory, or of a kind that llama.cpp cannot run.";
    throw new UsageError(`Could not load ${files.weights} (${messageOf(error)}). ${mend}`);
  }
}

async function startEngine(folder: string): Promise<{ llama: Llama; LlamaChat: LlamaModule["LlamaChat"] }> {
  try {
    const entry = createRequire(join(folder, "package.json")).resolve("node-llama-cpp");
    const { getLlama, LlamaChat }: LlamaModule = await import(pathToFileURL(entry).href);
    // A logger is no way to keep it quiet: from a process's second start on, llama.cpp bypasses it and writes to stdout.
    return { llama: await getLlama({ build: "never", progressLogs: false, logLevel: "disabled" }), LlamaChat };
  } catch (error) {
    const mend = `Delete ${folder} to install it again, or serve the model with llama-server.`;
    throw new UsageError(`node-llama-cpp did not start (${messageOf(error)}). ${mend}`);
  }
}
