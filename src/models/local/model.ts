import type { Model } from "../../ai/types/model.ts";

export const LOCAL_PROVIDER = "local";

/** Trained for tool use, Apache-2.0, published as GGUF by its makers, and small enough for a laptop. */
export const DEFAULT_REPOSITORY = "Qwen/Qwen3-4B-GGUF";
const DEFAULT_REFERENCE = `${DEFAULT_REPOSITORY}/Qwen3-4B-Q4_K_M.gguf`;

/** What the first use of the default fetches, with the program that runs it. */
export const LOCAL_MODEL_SIZE = "about 2.6 GB";

/** A model that runs in this process. `reference` is `owner/repo`, `owner/repo/file.gguf`, or a GGUF file's full path. */
export function localModel(reference: string = DEFAULT_REFERENCE): Model {
  return {
    id: reference,
    name: reference.replace(/^.*[\\/]|\.gguf$/gi, ""),
    api: "llama-cpp",
    provider: LOCAL_PROVIDER,
    baseUrl: "",
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    // Upper bounds: the model's training and the machine's memory may allow less.
    contextWindow: 32_768,
    maxTokens: 8192,
    reasoning: true,
    smallModel: true,
  };
}
