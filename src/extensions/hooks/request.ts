import type { AgentMessage } from "../../agent/messages.ts";
import { getCurrentSystemMessage } from "../../ai/transcript.ts";
import type { Model } from "../../ai/types/model.ts";
import type { StreamOptions } from "../../ai/types/request.ts";
import { copyData, type Fingerprint, fingerprint, matches } from "../../base/json/deep.ts";
import { isRecord, storable } from "../../base/json/json.ts";
import { checkMessage, ensure } from "../checks.ts";
import type { Scope } from "../scope.ts";

const isSystem = ({ role }: AgentMessage): boolean => role === "system";

/** The messages for one request. The conversation itself stays as it is. */
export async function shapeContext(scope: Scope, given: AgentMessage[]): Promise<AgentMessage[]> {
  let messages = given;
  if (scope.dispatch.has("context")) {
    const conversation = messages.filter((message) => !isSystem(message));
    const edited = await editMessages(scope, "context", conversation);
    const head = getCurrentSystemMessage(messages);
    if (edited !== conversation) messages = head ? [head, ...edited] : edited;
  }
  messages = await editMessages(scope, "context_with_system", messages);

  const forced = scope.port.runPrompt?.forceSystemPrompt;
  if (forced === undefined) return messages;
  // Changes of the tools stay where they happened, which keeps the provider's cache.
  const withHead: AgentMessage[] =
    messages[0]?.role === "system" ? messages : [{ role: "system", content: "", timestamp: 0 }, ...messages];
  return withHead.map((message, at) =>
    message.role === "system" ? { ...message, content: at === 0 ? forced : "", sections: undefined } : message,
  );
}

/** A message that comes back unchanged keeps its identity, and with it the bytes that were already made of it. */
async function editMessages(
  { dispatch }: Scope,
  type: "context" | "context_with_system",
  given: AgentMessage[],
): Promise<AgentMessage[]> {
  let messages = given;
  let copies: AgentMessage[];
  let originals: Map<AgentMessage, { original: AgentMessage; seen: Fingerprint }>;
  const describe = (): { type: typeof type; messages: AgentMessage[] } => {
    originals = new Map();
    copies = messages.map((original) => {
      const copy = copyData(original);
      originals.set(copy, { original, seen: fingerprint(copy) });
      return copy;
    });
    return { type, messages: copies };
  };
  await dispatch.ask(type, describe, {
    take(answer) {
      const returned = answer?.messages ?? copies;
      ensure(Array.isArray(returned), '"messages" must be a list.');
      const next = returned.map((message) => {
        const known = originals.get(message);
        if (known && matches(known.seen, message)) return known.original;
        checkMessage(message);
        return storable(message);
      });
      const keepsHead = type === "context" || messages[0]?.role !== "system" || next[0]?.role === "system";
      ensure(keepsHead, "The first message must stay a system message, since it holds the prompt and the tools.");
      if (next.length !== messages.length || next.some((message, at) => message !== messages[at])) messages = next;
    },
  });
  return messages;
}

/** Shows each request and response to the handlers that ask for them. The others cost nothing. */
export async function withProviderEvents(scope: Scope, model: Model, given: StreamOptions): Promise<StreamOptions> {
  const { dispatch } = scope;
  const options = { ...given };
  if (dispatch.has("before_provider_headers")) {
    const { auth } = (await scope.session.modelRuntime.getAuth(model, given)) ?? {};
    options.headers = await editHeaders(scope, { ...model.headers, ...auth?.headers, ...given.headers });
  }
  if (dispatch.has("before_provider_request"))
    options.onPayload = async (payload) => editPayload(scope, (await given.onPayload?.(payload, model)) ?? payload);
  if (dispatch.has("after_provider_response"))
    options.onResponse = async (response) => {
      await given.onResponse?.(response, model);
      await dispatch.notify({ type: "after_provider_response", ...response });
    };
  if (dispatch.has("provider_stream_event"))
    options.onProviderStreamEvent = async (data) => {
      await given.onProviderStreamEvent?.(data, model);
      await dispatch.notify({
        type: "provider_stream_event",
        provider: model.provider,
        api: model.api,
        model: model.id,
        data,
      });
    };
  return options;
}

async function editHeaders({ dispatch }: Scope, given: NonNullable<StreamOptions["headers"]>): Promise<typeof given> {
  let headers = given;
  let copy = given;
  const describe = (): { type: "before_provider_headers"; headers: typeof given } => {
    copy = { ...headers };
    return { type: "before_provider_headers", headers: copy };
  };
  await dispatch.ask("before_provider_headers", describe, {
    take() {
      const entries = Object.keys({ ...headers, ...copy }).map((name) => [name, copy[name] ?? null] as const);
      for (const [name, value] of entries) {
        const isValid =
          /^[\w!#$%&'*+.^`|~-]+$/.test(name) && (value === null || /^[\t\x20-\x7e\x80-\xff]*$/.test(value));
        ensure(isValid, `The header "${name}" has a character that HTTP does not allow.`);
      }
      headers = Object.fromEntries(entries.map(([name, value]) => [name, value === null ? null : String(value)]));
    },
  });
  return headers;
}

async function editPayload({ dispatch }: Scope, given: unknown): Promise<unknown> {
  let payload = given;
  await dispatch.ask("before_provider_request", () => ({ type: "before_provider_request", payload }), {
    take(answer) {
      if (answer === undefined) return;
      ensure(isRecord(answer), "Return the whole payload, as an object, or nothing.");
      payload = storable(answer);
    },
  });
  return payload;
}
