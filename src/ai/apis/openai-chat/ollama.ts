import type { SentRequest } from "../../http/read-events.ts";
import { serialise } from "../../http/serialise.ts";
import { readShortBody, send } from "../../http/transport.ts";
import { ReplyError } from "../../stream/reply.ts";
import type { AssistantMessage } from "../../types/messages.ts";

const TIMEOUT_MS = 5000;
/** The prompt's size is an estimate, and the answer needs room too. */
const USABLE_SHARE = 0.9;

/** Throws an overflow unless the model can have read all of the prompt. */
export async function assertPromptWasRead(
  { model, provider, usage }: AssistantMessage,
  sent: SentRequest,
): Promise<void> {
  const loaded = await loadedContext(model, sent).catch(() => undefined);
  if (!loaded) return;
  const { tools = [] } = sent.body.fields as { tools?: object[] };
  const estimate = [...sent.body.list, serialise(tools)].reduce((sum, { tokens }) => sum + tokens, 0);
  const needed = Math.round(Math.max(estimate, usage.input + usage.cacheRead));
  if (needed <= loaded * USABLE_SHARE) return;
  const problem = `${provider} loaded ${model} with a context of ${loaded} tokens, too few for a prompt of about ${needed} and its answer.`;
  throw new ReplyError(`${problem} Start Ollama with a larger OLLAMA_CONTEXT_LENGTH.`, { kind: "overflow" });
}

/** Asked after the answer, since only a model that is loaded has a context. */
async function loadedContext(id: string, { url: chat, headers, options }: SentRequest): Promise<number | undefined> {
  const url = new URL("../../api/ps", chat);
  const response = await send(url, { method: "GET", headers, signal: AbortSignal.timeout(TIMEOUT_MS) }, options);
  const { models } = (await readShortBody(response)) as { models: { name: string; context_length?: number }[] };
  const names = [id, `${id}:latest`].map((name) => name.toLowerCase());
  return models.find(({ name }) => names.includes(name.toLowerCase()))?.context_length;
}
