import { unescape as percentDecode } from "node:querystring";
import { VERSION } from "../../base/version.ts";
import { ReplyError } from "../stream/reply.ts";
import type { StreamOptions } from "../types/request.ts";

export type HeaderLayer = Record<string, string | null | undefined> | undefined;

const DEFAULTS = {
  "content-type": "application/json",
  accept: "text/event-stream, application/json",
  "accept-encoding": "identity",
  "user-agent": `pinion/${VERSION}`,
};

/** Later layers win in any letter case, and `null` removes a header. An error never shows a value: it may be a key. */
export function mergeHeaders(...layers: HeaderLayer[]): Record<string, string> {
  const merged = new Map(Object.entries(DEFAULTS));
  for (const [name, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    if (value === null) merged.delete(name.toLowerCase());
    else if (value !== undefined) merged.set(name.toLowerCase(), String(value).trim());
  }
  for (const [name, value] of merged) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
      throw new ReplyError(
        `The header name that starts "${name.split(/[^\w-]/)[0]}" is not valid. Use letters, digits and dashes.`,
        { kind: "request" },
      );
    }
    if (/[^\t\x20-\x7e\xa0-\xff]/.test(value)) {
      const problem = `The ${name} header holds a line break or another character that HTTP forbids.`;
      throw new ReplyError(`${problem} Check the API key and the configured headers.`, { kind: "request" });
    }
  }
  return Object.fromEntries(merged);
}

/** The credentials among `headers`, without a scheme such as `Bearer`. */
export function secretsIn(headers: Record<string, string>): string[] {
  const secret = Object.entries(headers).filter(([name]) => /auth|key|token|secret|cookie/i.test(name));
  return secret.map(([, value]) => value.replace(/^\w+ +/, ""));
}

/** The credentials in an address: its query's values, and its password, also as a Basic header carries it. */
export function secretsInUrl(address: string): string[] {
  if (!URL.canParse(address)) return [];
  const { username, password, searchParams } = new URL(address);
  const login = Buffer.from(percentDecode(`${username}:${password}`)).toString("base64");
  return [...searchParams.values(), ...(password ? [password, percentDecode(password), login] : [])];
}

export function keyHeader(apiKey: string | undefined, name = "authorization"): HeaderLayer {
  return apiKey ? { [name]: name.toLowerCase() === "authorization" ? `Bearer ${apiKey}` : apiKey } : undefined;
}

/** Gives the session's id under each of `names`, so that a conversation stays with one cache. */
export function affinityHeaders(names: readonly string[], { sessionId, cacheRetention }: StreamOptions): HeaderLayer {
  return cacheRetention === "none" ? undefined : Object.fromEntries(names.map((name) => [name, sessionId]));
}
