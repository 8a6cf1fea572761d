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
  // llama.cpp would print its errors; they explain a failure better than the exception does.
  let firstLogged = "";
  const logger = (_level: string, message: string): void => {
    firstLogged ||= `: ${message.trim()}`;
  };
  const { llama, LlamaChat } = await startEngine(files.engine, logger);
  try {
    // The default is at least four threads, and threads that wait for a core slow all the others.
    llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
    const weights = await llama.loadModel({ modelPath: files.weights, loadSignal: signal });
    const context = await weights.createContext({ contextSize: { max: contextWindow } });
    return { chat: new LlamaChat({ contextSequence: context.getSequence() }), dispose: () => llama.dispose() };
  } catch (error) {
    await llama.dispose();
    signal.throwIfAborted();
    const mend = "Check that the file is whole and that it fits in memory.";
    throw new UsageError(`Could not load ${files.weights} (${messageOf(error)}${firstLogged}). ${mend}`);
  }
}

async function startEngine(
  folder: string,
  logger: (level: string, message: string) => void,
): Promise<{ llama: Llama; LlamaChat: LlamaModule["LlamaChat"] }> {
  try {
    const entry = createRequire(join(folder, "package.json")).resolve("node-llama-cpp");
    const { getLlama, LlamaChat }: LlamaModule = await import(pathToFileURL(entry).href);
    return { llama: await getLlama({ build: "never", progressLogs: false, logLevel: "error", logger }), LlamaChat };
  } catch (error) {
    const mend = `Delete ${folder} to install it again, or serve the model with llama-server.`;
    throw new UsageError(`node-llama-cpp did not start (${messageOf(error)}). ${mend}`);
  }
}
