import type { IncomingMessage } from "node:http";
import { get } from "../ai/http/connection.ts";
import { mergeHeaders } from "../ai/http/headers.ts";
import { publicAddress } from "../ai/http/trace.ts";
import type { AuthResult } from "../ai/providers/provider-object.ts";
import { codeOf, messageOf, UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { MEGABYTE } from "../base/limits.ts";
import { stripControls } from "../base/text/terminal-text.ts";
import type { ModelConfig } from "./provider.ts";

const TIMEOUT_MS = 10_000;
const MAX_LIST_LENGTH = 16 * MEGABYTE;

/** The chat models that an OpenAI-compatible server says it has. */
export async function servedModels(baseUrl: string, auth: AuthResult["auth"], proxy?: string): Promise<ModelConfig[]> {
  const url = new URL(baseUrl);
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/models`;
  const headers = mergeHeaders({ authorization: auth.apiKey && `Bearer ${auth.apiKey}` }, auth.headers);
  try {
    const response = await get(url, { headers, proxy, timeoutMs: TIMEOUT_MS });
    const models = (await entriesOf(response)).flatMap(modelOf);
    if (models.length === 0) throw new Error("it lists none");
    return models;
  } catch (thrown) {
    const cause = codeOf(thrown) === "ABORT_ERR" ? "it did not answer" : (codeOf(thrown) ?? messageOf(thrown));
    throw new UsageError(
      `Cannot get a model from ${publicAddress(url.href)} (${cause}). Check the address and the server, or name one with --model.`,
    );
  }
}

async function entriesOf(response: IncomingMessage): Promise<unknown[]> {
  let text = "";
  for await (const part of response.setEncoding("utf8")) {
    text += part;
    if (text.length > MAX_LIST_LENGTH) break;
  }
  if (response.statusCode !== 200) throw new Error(`it answered ${response.statusCode}`);
  try {
    return [...JSON.parse(text).data];
  } catch {
    throw new Error("its answer is no list of models");
  }
}

function modelOf(entry: unknown): ModelConfig[] {
  if (!isRecord(entry) || typeof entry.id !== "string" || /embed|rerank/i.test(entry.id)) return [];
  // vLLM and SGLang, gateways, and llama.cpp.
  const sizes = [entry.max_model_len, entry.context_length, isRecord(entry.meta) && entry.meta.n_ctx];
  const contextWindow = sizes.find((size): size is number => Number.isSafeInteger(size) && Number(size) > 0);
  return [{ id: stripControls(entry.id), contextWindow }];
}
