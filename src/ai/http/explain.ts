import { clipped } from "../../base/text/format.ts";
import { stripControls } from "../../base/text/terminal-text.ts";
import { ReplyError } from "../stream/reply-error.ts";
import type { Failure } from "../types/messages.ts";
import type { Model } from "../types/model.ts";
import { classify, type ServerError } from "./failure.ts";

const MAX_QUOTED = 600;
/** A shorter key is a placeholder for a local server, and hiding it would shred the message. */
const MIN_SECRET = 4;

const MENDS: Record<Failure["kind"], string> = {
  transient: "Try again later.",
  overflow: "Compact or shorten the conversation, or choose a model with a larger context.",
  auth: "Check the API key and what it may use.",
  quota: "Add credit, raise the limit, or choose another provider.",
  refusal: "Reword the request, or choose another model.",
  request: "Check the request and the model's settings.",
};

/** One line that has the server's own words, without any of `secrets`, and what to do. */
export function explain(error: ServerError, model: Model, secrets: readonly string[]): ReplyError {
  const failure = classify(error, model);
  const { status = 0 } = error;
  const redirect = status >= 300 && status < 400;
  const words = quote(
    redirect ? `a redirect to ${error.headers.location?.split("?")[0] ?? "nowhere"}` : error.message,
    secrets,
  );
  let mend = MENDS[failure.kind];
  if (redirect) mend = "Redirects are not followed: correct the model's baseUrl.";
  else if (status === 404 || error.fields.code === "model_not_found")
    mend = `Check the model id "${model.id}" and its baseUrl.`;
  else if (status === 200) mend = "That is no model's reply: check the model's baseUrl and api.";
  else if (status === 407) mend = "Check the proxy's user name and password.";
  const explained = new ReplyError(
    `${model.provider} answered ${status || "with an error"}${words && `: ${words}`}. ${mend}`,
    failure,
  );
  return Object.assign(explained, { cause: error });
}

function quote(text: string, secrets: readonly string[]): string {
  let line = stripControls(text);
  for (const secret of secrets) if (secret.length >= MIN_SECRET) line = line.replaceAll(secret, "[hidden]");
  if (/^\s*</.test(line)) line = `a web page (${/<title>([^<]*)/i.exec(line)?.[1] ?? "untitled"})`;
  line = line.replace(/\s+/g, " ").trim().replace(/\.$/, "");
  return clipped(line, MAX_QUOTED);
}
