// The only way into the protocol's client, which is large and so loads with the first server.

import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { certificateAdvice } from "../ai/http/certificates.ts";
import { proxiedFetch } from "../ai/http/proxied-fetch.ts";
import { pause, unlessAborted } from "../base/async/abort.ts";
import { messageOf, PinionError } from "../base/errors.ts";
import { stripControls } from "../base/text/terminal-text.ts";
import { VERSION } from "../base/version.ts";
import { type McpHttpServerConfig, type McpServerConfig, type McpServerEntry, STATELESS_PROTOCOL } from "./config.ts";
import { type McpHost, resolveValues } from "./host.ts";
import { HttpTransport } from "./http-transport.ts";
import { mendToolResult } from "./odd-results.ts";
import { type ServerProcess, startServer } from "./server-process.ts";
import { McpSignIn, usesSignIn } from "./sign-in.ts";
import { StdioTransport } from "./stdio-transport.ts";
import { listTools, setToolsAside, type ToolList } from "./tool-list.ts";

const RETRY_DELAYS_MS = [250, 1000];
const GOODBYE_MS = 500;
const MAX_CAUSE_CHARS = 2000;
const ignore = (): void => {};

export interface LinkEvents {
  onToolsChanged(): void;
  onClosed(): void;
}

/** One run of a server's process, or one session with it over HTTP. */
export class Link {
  client: Client;
  readonly signIn: McpSignIn | undefined;
  readonly #config: McpServerConfig;
  readonly #host: McpHost;
  readonly #events: LinkEvents;
  readonly #closing = new AbortController();
  #transport: Transport | undefined;

  constructor({ name, config }: McpServerEntry, host: McpHost, events: LinkEvents) {
    this.signIn = usesSignIn(config) ? new McpSignIn(name, config, host.proxy) : undefined;
    this.#config = config;
    this.#host = host;
    this.#events = events;
    this.client = this.#newClient(config.protocol === STATELESS_PROTOCOL);
  }

  /** `started` is the process for the first attempt. */
  async open(timeout: number, started?: Promise<ServerProcess>): Promise<void> {
    const { signal } = this.#closing;
    const delays = [...RETRY_DELAYS_MS];
    let stateless = this.#config.protocol === STATELESS_PROTOCOL;
    let refusal: unknown;
    for (let server = started; ; server = undefined) {
      this.#transport =
        "url" in this.#config
          ? await httpTransport(this.#config, this.#host, this.signIn)
          : new StdioTransport(await (server ?? startServer(this.#config, this.#host, signal)));
      // The client calls a handler that is already there before its own.
      this.#transport.onmessage = (message) => {
        setToolsAside(message);
        mendToolResult(message);
      };
      try {
        signal.throwIfAborted();
        await this.client.connect(this.#transport, { timeout, signal });
        this.client.onclose = this.#events.onClosed;
        return;
      } catch (error) {
        await this.#transport.close();
        const delay = this.#isTransient(error) && delays.shift();
        if (delay) await pause(delay, signal);
        // Old servers break on a request that they do not know, so the newer handshake is tried second.
        else if (!stateless && (error instanceof ProtocolError || statusOf(error) === 400)) {
          stateless = true;
          refusal = error;
        } else throw refusal ?? error;
        this.client = this.#newClient(stateless);
      }
    }
  }

  listTools(timeout: number): Promise<ToolList> {
    return listTools(this.client, timeout);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    const transport = this.#transport;
    if (transport instanceof HttpTransport)
      await unlessAborted(transport.terminateSession(), AbortSignal.timeout(GOODBYE_MS)).catch(ignore);
    await transport?.close();
    await this.signIn?.refresher.settled;
  }

  /** Whether the server refused a request because it has forgotten this session, as it does when it restarts. */
  isForgotten(error: unknown): boolean {
    const status = statusOf(error);
    return !!this.#transport?.sessionId && (status === 404 || (status === 400 && /session/i.test(messageOf(error))));
  }

  /** The cause of a failure, for a person or the model. Without `error`, why the link closed. */
  explain(error?: unknown): string {
    if (this.#transport instanceof HttpTransport && this.#transport.ending) return this.#transport.ending;
    const stdio = this.#transport instanceof StdioTransport ? this.#transport.server : undefined;
    const stderr = stdio?.ending && stdio.stderrTail.trim();
    const closed = error === undefined || (error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed);
    const cause = closed ? (stdio?.ending ?? "The connection closed.") : this.#causeOf(error);
    return stripControls(cause.slice(0, MAX_CAUSE_CHARS) + (stderr ? ` Its stderr ends:\n${stderr}` : ""));
  }

  #causeOf(error: unknown): string {
    if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout)
      return 'It did not answer in time. If it needs longer, raise its "timeout".';
    if (error instanceof UnauthorizedError || statusOf(error) === 401) {
      const provider = "url" in this.#config && this.#config.auth?.provider;
      if (this.signIn) return `It needs a sign-in (HTTP 401). Run ${this.signIn.loginCommand}.`;
      return provider
        ? `It refused the key of the provider "${provider}" (HTTP 401).`
        : 'It refused the Authorization in its "headers" (HTTP 401). Correct that, or remove it to sign in.';
    }
    if (error instanceof ProtocolError && error.data) return `${error.message} (${JSON.stringify(error.data)})`;
    const detail = error instanceof SdkHttpError ? `HTTP ${error.status}` : (error as Error | undefined)?.cause;
    const cause = detail ? `${messageOf(error)} (${messageOf(detail)})` : messageOf(error);
    const advice = certificateAdvice(detail);
    return advice ? `${cause}. ${advice}` : cause;
  }

  #isTransient(error: unknown): boolean {
    const status = statusOf(error) ?? 0;
    // `fetch` reports a network failure as a TypeError.
    return "url" in this.#config && (error instanceof TypeError || status === 408 || status === 429 || status >= 500);
  }

  #newClient(stateless: boolean): Client {
    const client = new Client(
      { name: "pinion", version: VERSION },
      {
        capabilities: { roots: {} },
        versionNegotiation: { mode: stateless ? { pin: STATELESS_PROTOCOL } : "legacy" },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: this.#events.onToolsChanged } },
        logger: { debug: ignore, warn: ignore },
      },
    );
    const { cwd } = this.#host;
    client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(cwd).href, name: basename(cwd) }] }));
    return client;
  }
}

function statusOf(error: unknown): number | undefined {
  return error instanceof SdkHttpError ? error.status : undefined;
}

export async function resolveHeaders(headers: McpHttpServerConfig["headers"]): Promise<Record<string, string>> {
  const resolved = await resolveValues(headers, "headers");
  // The error that `fetch` would give quotes the value, which is often a secret.
  const broken = Object.entries(resolved).find(([, value]) => /[^\t\x20-\xff]/.test(value.trim()));
  if (broken) throw new PinionError(`headers.${broken[0]} holds a line break or a character that HTTP does not allow.`);
  return resolved;
}

async function httpTransport(
  { url, headers, auth }: McpHttpServerConfig,
  host: McpHost,
  signIn?: McpSignIn,
): Promise<Transport> {
  const send = proxiedFetch(new URL(url), host.proxy);
  return new HttpTransport(new URL(url), {
    fetch: signIn?.authorize(send) ?? send,
    requestInit: { headers: await resolveHeaders(headers) },
    redirectPolicy: "same-origin",
    authProvider: auth && { token: () => host.modelRegistry.getApiKeyForProvider(auth.provider) },
  });
}
