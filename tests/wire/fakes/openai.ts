// What OpenAI's two APIs have in common.
import { type Dialect, type ErrorKind, matches, must, objectSchema } from "./dialect.ts";

export const EFFORTS = "none minimal low medium high xhigh max";

const ERRORS: Record<ErrorKind, [number, string, string | null]> = {
  invalid: [400, "invalid_request_error", null],
  key: [401, "invalid_request_error", "invalid_api_key"],
  model: [404, "invalid_request_error", "model_not_found"],
  quota: [429, "insufficient_quota", "insufficient_quota"],
  busy: [429, "requests", "rate_limit_exceeded"],
  overflow: [400, "invalid_request_error", "context_length_exceeded"],
};

export const openai: Pick<Dialect, "base" | "key" | "error"> = {
  base: "/v1",
  key: ({ authorization }) => /^Bearer (.+)/.exec(authorization ?? "")?.[1],
  error(kind, message) {
    const [status, type, code] = ERRORS[kind];
    return { status, body: { error: { message, type, param: null, code } } };
  },
};

export function checkFunction({ name, parameters }) {
  matches(name, /^[\w-]{1,64}$/, "tool name");
  objectSchema(parameters);
}

export function checkCacheKey({ prompt_cache_key: key = "" }) {
  must(key.length <= 64, "prompt_cache_key is longer than 64 characters");
}
