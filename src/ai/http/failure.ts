import { isRecord } from "../../base/json/json.ts";
import { clipped } from "../../base/text/format.ts";
import { stripControls } from "../../base/text/terminal-text.ts";
import { bareVariableHint } from "../providers/env-keys.ts";
import { ReplyError } from "../stream/reply.ts";
import type { Failure } from "../types/messages.ts";
import type { Model } from "../types/model.ts";

type Headers = Readonly<Record<string, string | undefined>>;

/** An error as a server reported it: in an HTTP status and body, or inside a stream. */
export class ServerError extends Error {
  override name = "ServerError";
  readonly status: number | undefined;
  readonly headers: Headers;
  /** The error object, out of whatever the server wrapped it in. */
  readonly fields: Record<string, unknown>;

  constructor(body: unknown, status?: number, headers: Headers = {}) {
    const fields = unwrap(body);
    super(wordsOf(fields));
    this.fields = fields;
    this.headers = headers;
    this.status = status ?? [fields.code, fields.status].map(Number).find((code) => code >= 400 && code < 600);
  }
}

const OVERFLOW_CODES = [
  "context_length_exceeded",
  "model_context_window_exceeded",
  "model_max_prompt_tokens_exceeded",
  "exceed_context_size_error",
  "request_too_large",
  "1261",
];
// Most servers have no code for an overflow, so here, and only here and for a spent balance, the message decides.
const OVERFLOW_WORDS = [
  /(exceed\w*|(greater|larger|longer) than) .{0,40}context (window|length|size|limit)/, // Anthropic, Ollama, LM Studio
  /context (window|length|size|limit)\b.{0,40} (exceed|too (long|large|small))/, // MiniMax, LM Studio
  /max(imum)? (context|prompt) length/, // vLLM, DeepSeek, OpenRouter, xAI
  /(prompt|input|conversation|token length) (is |was )?too long/, // Anthropic, Bedrock, Ollama, Kimi
  /(prompt|input) (tokens?|length)\b.{0,40} exceed/, // Gemini, SGLang, Copilot
  /exceeds (the )?max(imum)? (number of tokens|(allowed )?(input )?length)/, // Gemini, SGLang, GLM
  /context (the )?overflow|n_keep.{0,20}n_ctx/, // LM Studio
  /too large for model with/, // Mistral
  /exceeded model token limit/, // Kimi
  /more than max tokens allowed/, // GLM
  /range of input length should be/, // DashScope
  /tokens \+ `?max_new_tokens`? must be/, // Together, Hugging Face
  /reduce the length of the messages/, // Groq, Cerebras
];
const TOO_MANY_BYTES =
  /(request|entity|payload|body) (is )?too large|(request|payload|body) (size )?exceeds .{0,30}(size|bytes)/i;
/** Groq refuses a request that is over its allowance for a minute with a 413, and in the words of an overflow. */
const RATE_LIMIT = /rate.?limit|per min/;
/** Mistakes of the model, which it may not repeat. Each is an error's code or a reply's finish reason. */
const MODEL_SLIP =
  /tool_use_failed|output_parse_failed|json_validate_failed|schema_enforcement_failed|malformed_(function_call|response|tool_use|model_output)|unexpected_tool_call|too_many_tool_calls/i;
const QUOTA_CODE =
  /^(insufficient_quota|credit_balance_exhausted|billing_error|\w+_(spend|usage)_limit_exceeded)$|spend_limit_reached$/;
const QUOTA_WORDS = ["monthly spend limit", "insufficient balance", "credit balance is too low", "余额不足"];
/** 1004 is MiniMax's. */
const AUTH_CODES = ["invalid_api_key", "authentication_error", "permission_error", "api_key_invalid", "1004"];
const REFUSAL_CODES = [
  "content_filter",
  "content_policy_violation",
  "image_content_policy_violation",
  "cyber_policy",
  "bio_policy",
];
const REQUEST_CODES = [
  "invalid_request_error",
  "not_found_error",
  "model_not_found",
  "invalid_prompt",
  "invalid_encrypted_content",
  "invalid_image",
];

/** An error that comes in a stream can be as large as any event. */
const MAX_SEARCHED = 65_536;

export function classify(error: ServerError, model: Model): Failure {
  const { status } = error;
  const kind = kindOf(error, model);
  const retryAfterMs = kind === "transient" ? retryDelay(error) : undefined;
  return { kind, ...(status !== undefined && { status }), ...(retryAfterMs !== undefined && { retryAfterMs }) };
}

function kindOf({ status, headers, fields, message }: ServerError, model: Model): Failure["kind"] {
  const details = detailsOf(fields);
  const codes = [fields.code, fields.type, ...details.map((detail) => detail.error_code ?? detail.reason)].map((code) =>
    String(code).toLowerCase(),
  );
  const hasCode = (known: string[]): boolean => codes.some((code) => known.includes(code));
  const words = message.slice(0, MAX_SEARCHED).toLowerCase();

  // DashScope uses OpenAI's code for a spent quota to mean per-minute throttling.
  const quotaCode = !model.baseUrl.includes(".aliyuncs.com") && codes.some((code) => QUOTA_CODE.test(code));
  const dailyQuota = details.some(({ violations }) =>
    [violations].flat().some((item) => isRecord(item) && String(item.quotaId).includes("PerDay")),
  );
  if (status === 402 || quotaCode || dailyQuota || QUOTA_WORDS.some((phrase) => words.includes(phrase))) return "quota";
  if (status === 401 || status === 403 || hasCode(AUTH_CODES)) return "auth";
  if (codes.some((code) => MODEL_SLIP.test(code))) return "transient";
  const isRateLimit = status === 429 || [...codes, words].some((text) => RATE_LIMIT.test(text));
  const isTooLarge =
    isOverSizeLimit({ status, message: words }) || OVERFLOW_WORDS.some((pattern) => pattern.test(words));
  if (hasCode(OVERFLOW_CODES) || (isTooLarge && !isRateLimit)) return "overflow";
  if (hasCode(REFUSAL_CODES)) return "refusal";
  if (headers["x-should-retry"] === "true") return "transient";
  if (headers["x-should-retry"] === "false") return "request";
  if (status === undefined) return hasCode(REQUEST_CODES) ? "request" : "transient";
  return status === 408 || status === 409 || status === 429 || status >= 500 ? "transient" : "request";
}

/** Whether an overflow is one of bytes, and not of tokens. */
export function isOverSizeLimit({ status, message }: { status?: number; message: string }): boolean {
  return status === 413 || TOO_MANY_BYTES.test(message);
}

function retryDelay({ headers, fields }: ServerError): number | undefined {
  const after = headers["retry-after"] || undefined;
  const delays = [
    Number(headers["retry-after-ms"] || undefined),
    Number(after) * 1000,
    Date.parse(after ?? "") - Date.now(),
    ...detailsOf(fields).map((detail) => Number.parseFloat(String(detail.retryDelay)) * 1000),
  ];
  const delay = delays.find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, Math.ceil(delay));
}

function detailsOf({ details }: Record<string, unknown>): Record<string, unknown>[] {
  return [details].flat().filter(isRecord);
}

function unwrap(body: unknown): Record<string, unknown> {
  const outer: unknown = Array.isArray(body) ? body[0] : body;
  if (!isRecord(outer)) return { message: String(outer ?? "") };
  return isRecord(outer.error) ? outer.error : outer;
}

function wordsOf(fields: Record<string, unknown>): string {
  const words =
    [fields.message, fields.error, fields.detail].find((value) => typeof value === "string") ?? JSON.stringify(fields);
  // OpenRouter says only "Provider returned error", and keeps the cause here.
  const cause = isRecord(fields.metadata) ? fields.metadata.raw : undefined;
  return typeof cause === "string" ? `${words}: ${cause}` : words;
}

const MAX_QUOTED = 600;
/** A shorter key is a placeholder for a local server, and hiding it would garble the message. */
const MIN_SECRET = 4;

const ADVICE: Record<Failure["kind"], string> = {
  transient: "Try again later.",
  overflow: "Compact or shorten the conversation, or choose a model with a larger context.",
  auth: "Check the API key or the sign-in, and what it may use.",
  quota: "Add credit, raise the limit, or choose another provider.",
  refusal: "Reword the request, or choose another model.",
  request: "Check the request and the model's settings.",
};

/** One line that has the server's message, without any of `secrets`, and what to do. */
export function toReplyError(error: ServerError, model: Model, secrets: readonly string[]): ReplyError {
  const failure = classify(error, model);
  const { status = 0 } = error;
  const redirect = status >= 300 && status < 400;
  const words = quote(
    redirect ? `a redirect to ${error.headers.location?.split("?")[0] ?? "nowhere"}` : error.message,
    secrets,
  );
  let advice = ADVICE[failure.kind];
  const misnamed = failure.kind === "auth" && secrets.map(bareVariableHint).find(Boolean);
  if (misnamed) advice = misnamed;
  else if (redirect) advice = "Redirects are not followed: correct the model's baseUrl.";
  else if (status === 404 || error.fields.code === "model_not_found")
    advice = `Check the model id "${model.id}" and its baseUrl.`;
  else if (status === 200) advice = "That is no model's reply: check the model's baseUrl and api.";
  else if (status === 407) advice = "Check the proxy's user name and password.";
  const explained = new ReplyError(
    `${model.provider} answered ${status || "with an error"}${words && `: ${words}`}. ${advice}`,
    failure,
  );
  return Object.assign(explained, { cause: error });
}

/** `text` without control codes, which could split a secret, and without any of `secrets`. */
export function hideSecrets(text: string, secrets: readonly string[]): string {
  const hidden = secrets.filter(({ length }) => length >= MIN_SECRET);
  return hidden.reduce((line, secret) => line.replaceAll(secret, "[hidden]"), stripControls(text));
}

function quote(text: string, secrets: readonly string[]): string {
  let line = hideSecrets(text, secrets);
  if (/^\s*</.test(line)) line = `a web page (${/<title>([^<]*)/i.exec(line)?.[1] ?? "untitled"})`;
  line = line.replace(/\s+/g, " ").trim().replace(/\.$/, "");
  return clipped(line, MAX_QUOTED);
}

// The ways in which a stream that was read without error still gives no usable reply.

export function endedEarly(provider: string): ReplyError {
  return new ReplyError(`The stream from ${provider} ended before the reply was complete. Try again.`, {
    kind: "transient",
  });
}

export function silentOverflow(provider: string): ReplyError {
  const problem = `${provider} sent an empty reply, as it does when the prompt does not fit the model's context.`;
  return new ReplyError(`${problem} Compact the conversation, or load the model with a larger context.`, {
    kind: "overflow",
  });
}

export function refusal(reason: string): ServerError {
  return new ServerError({ code: "content_filter", message: `the model refused (${reason})` });
}

export function unexpectedFinishReason(provider: string, reason: string, transient = false): ReplyError {
  const problem = `${provider} ended the reply with the finish reason ${JSON.stringify(reason.slice(0, 80))}.`;
  return new ReplyError(`${problem} Try again, or choose another model.`, {
    kind: transient || MODEL_SLIP.test(reason) ? "transient" : "request",
  });
}
