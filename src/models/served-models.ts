// Asks a server which models it has.
import type { IncomingMessage } from "node:http";
import type { ListedModel } from "../ai/catalog/model-list.ts";
import { get, parseHttpUrl } from "../ai/http/connection.ts";
import { mergeHeaders } from "../ai/http/headers.ts";
import { anthropicPath } from "../ai/providers/anthropic-path.ts";
import type { AuthResult } from "../ai/providers/provider-object.ts";
import type { Api } from "../ai/types/model.ts";
import { codeOf, messageOf, UsageError } from "../base/errors.ts";
import { MEGABYTE } from "../base/limits.ts";
import type { Loose } from "../base/loose.ts";
import { publicAddress } from "../base/text/address.ts";
import type { ModelConfig } from "./provider.ts";
import { parseEntry } from "./served-model-entry.ts";

const TIMEOUT_MS = 10_000;
const MAX_PAGE_LENGTH = 16 * MEGABYTE;
const MAX_PAGES = 100;

interface Server {
  api?: Api;
  baseUrl: string;
  auth: AuthResult["auth"];
  proxy?: string;
}

interface ListEndpoint {
  path(baseUrl: string): string;
  headers(apiKey: string | undefined): Record<string, string | undefined>;
  /** The query parameter that takes the previous page's cursor. */
  cursorName: string;
}

const OPENAI_ENDPOINT: ListEndpoint = {
  path: () => "/models",
  headers: (apiKey) => ({ authorization: apiKey && `Bearer ${apiKey}` }),
  cursorName: "after",
};
const ENDPOINTS: Partial<Record<Api, ListEndpoint>> = {
  "openai-completions": OPENAI_ENDPOINT,
  "openai-responses": OPENAI_ENDPOINT,
  "anthropic-messages": {
    path: (baseUrl) => anthropicPath(baseUrl, "/models"),
    headers: (apiKey) => ({ "x-api-key": apiKey, "anthropic-version": "2023-06-01" }),
    cursorName: "after_id",
  },
  "google-generative-ai": {
    path: () => "/models",
    headers: (apiKey) => ({ "x-goog-api-key": apiKey }),
    cursorName: "pageToken",
  },
};

export function canListModels(api: Api = "openai-completions"): boolean {
  return api in ENDPOINTS;
}

/** The chat models that an OpenAI-compatible server says it has. */
export async function servedModels(baseUrl: string, auth: AuthResult["auth"], proxy?: string): Promise<ModelConfig[]> {
  const server = { baseUrl, auth, proxy };
  const advice = "Check the address and the server, or name one with --model.";
  const models = await fetchModels(server, (id) => !/embed|rerank/i.test(id), advice);
  return models.map(({ id, contextWindow }) => ({ id, contextWindow }));
}

/** The wanted models on every page of the server's list. Throws a `UsageError` that ends with `advice`. */
export async function fetchModels(
  server: Server,
  isWanted: (id: string) => boolean,
  advice: string,
): Promise<ListedModel[]> {
  const endpoint = ENDPOINTS[server.api ?? ""] ?? OPENAI_ENDPOINT;
  const url = parseHttpUrl(server.baseUrl) ?? new URL(server.baseUrl);
  url.pathname = url.pathname.replace(/\/+$/, "") + endpoint.path(server.baseUrl);
  try {
    const models = (await allEntries(new URL(url), endpoint, server))
      .flatMap(parseEntry)
      .filter(({ id }) => isWanted(id));
    if (models.length === 0) throw new Error("it lists none");
    return models;
  } catch (thrown) {
    const cause = codeOf(thrown) === "ABORT_ERR" ? "it did not answer" : (codeOf(thrown) ?? messageOf(thrown));
    throw new UsageError(`Cannot get a model from ${publicAddress(url.href)} (${cause}). ${advice}`);
  }
}

async function allEntries(url: URL, endpoint: ListEndpoint, { auth, proxy }: Server): Promise<unknown[]> {
  const headers = mergeHeaders(endpoint.headers(auth.apiKey?.trim()), auth.headers);
  const pages: unknown[][] = [];
  while (pages.length < MAX_PAGES) {
    const { entries, cursor } = await readPage(await get(url, { headers, proxy, timeoutMs: TIMEOUT_MS }));
    pages.push(entries);
    if (!cursor) return pages.flat();
    url.searchParams.set(endpoint.cursorName, cursor);
  }
  throw new Error(`its list has more than ${MAX_PAGES} pages`);
}

async function readPage(response: IncomingMessage): Promise<{ entries: unknown[]; cursor?: string }> {
  let text = "";
  for await (const part of response.setEncoding("utf8")) {
    text += part;
    if (text.length > MAX_PAGE_LENGTH) break;
  }
  if (response.statusCode !== 200) throw new Error(`it answered ${response.statusCode}`);
  try {
    const page: Loose = JSON.parse(text);
    const entries = [...(page.data ?? page.models ?? page)];
    return { entries, cursor: page.has_more ? (page.last_id ?? entries.at(-1).id) : page.nextPageToken };
  } catch {
    throw new Error("its answer is no list of models");
  }
}
