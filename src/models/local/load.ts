import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, UsageError } from "../../base/errors.ts";
import { once } from "../../base/once.ts";
import type { Chat, Llama, LlamaModule } from "./llama-types.ts";
import { threadLimit } from "./threads.ts";

export interface ModelFiles {
  /** The folder in which node-llama-cpp is installed. */
  engine: string;
  weights: string;
}

export interface LoadedModel {
  llama: Llama;
  maxThreads: number;
  /** Two renderings of one sequence, since a model's template tells it whether to think. Each takes seconds to set up. */
  chats: { thinking(): Chat; direct(): Chat };
}

const WITHOUT_THINKING = {
  jinjaTemplate: { reasoning: false },
  qwen: { thoughts: "discourage" },
  gemma4: { reasoning: false },
};

/** Loads a model, with as much of `contextWindow` as its training and this machine's memory allow. */
export async function loadModel(files: ModelFiles, contextWindow: number, signal: AbortSignal): Promise<LoadedModel> {
  const { llama, LlamaChat, resolveChatWrapper } = await startEngine(files.engine);
  try {
    const maxThreads = threadLimit(llama.cpuMathCores);
    llama.maxThreads = maxThreads;
    const weights = await llama.loadModel({ modelPath: files.weights, loadSignal: signal });
    const contextSequence = (await weights.createContext({ contextSize: { max: contextWindow } })).getSequence();
    const chat = (customWrapperSettings: object): Chat =>
      new LlamaChat({ contextSequence, chatWrapper: resolveChatWrapper(weights, { customWrapperSettings }) });
    return { llama, maxThreads, chats: { thinking: once(() => chat({})), direct: once(() => chat(WITHOUT_THINKING)) } };
  } catch (error) {
    await llama.dispose();
    signal.throwIfAborted();
    const advice =
      "The file may be damaged, too large for this machine's memory, or of a kind that llama.cpp cannot run.";
    throw new UsageError(`Could not load ${files.weights} (${messageOf(error)}). ${advice}`);
  }
}

async function startEngine(folder: string): Promise<LlamaModule & { llama: Llama }> {
  try {
    const entry = createRequire(join(folder, "package.json")).resolve("node-llama-cpp");
    const engine: LlamaModule = await import(pathToFileURL(entry).href);
    // A logger is no way to keep it quiet: from a process's second start on, llama.cpp bypasses it and writes to stdout.
    return { ...engine, llama: await engine.getLlama({ build: "never", progressLogs: false, logLevel: "disabled" }) };
  } catch (error) {
    const advice = `Delete ${folder} to install it again, or serve the model with llama-server.`;
    throw new UsageError(`node-llama-cpp did not start (${messageOf(error)}). ${advice}`);
  }
}
