import type { Agent, ClientRequest, IncomingMessage, OutgoingHttpHeaders, RequestOptions } from "node:http";
import type { Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { orElse } from "../../base/errors.ts";
import { ReplyError } from "../stream/reply.ts";
import { hasNamedAuthorities, trustOptions } from "./certificates.ts";

// An idle connection is kept for a minute, which outlasts most tool calls. It never holds the process open.
const POOLING = { keepAlive: true, timeout: 60_000 };
const pools = new Map<string, Agent>();

/** The proxy for `url`: `chosen`, or else the environment's, unless `NO_PROXY` lists the host. */
export function proxyFor(url: URL, chosen?: string): URL | undefined {
  const address = chosen || variable(`${url.protocol.slice(0, -1)}_proxy`) || variable("all_proxy");
  if (!address || isExempt(url)) return undefined;
  const proxy = parseHttpUrl(address.includes("://") ? address : `http://${address}`);
  // A proxy elsewhere could not reach this machine, and would be shown the key and the conversation.
  if (proxy) return isLoopback(url) && !isLoopback(proxy) ? undefined : proxy;
  const advice = "Correct the proxy setting, HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, or list the host in NO_PROXY.";
  throw new ReplyError(`The proxy's address is not an http or https URL. ${advice}`, { kind: "request" });
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(hostname);
}

export function parseHttpUrl(text: string): URL | undefined {
  const url = orElse(() => new URL(text), undefined);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") return undefined;
  // Node and the proxy agent throw on a bare % in a login.
  for (const part of ["username", "password"] as const) {
    if (url[part].includes("%")) url[part] = encodeURIComponent(percentDecode(url[part]));
  }
  return url;
}

/** Starts a request on a pooled connection, directly or through `proxy`. */
export async function openRequest(
  url: URL,
  proxy: URL | undefined,
  given: RequestOptions & { headers: OutgoingHttpHeaders },
): Promise<ClientRequest> {
  const options = url.protocol === "https:" || proxy?.protocol === "https:" ? { ...given, ...trustOptions() } : given;
  if (!proxy) return clientFor(url).request(url, { ...options, agent: poolFor(url) });
  if (url.protocol === "https:") return clientFor(url).request(url, { ...options, agent: await tunnelThrough(proxy) });
  // Plain HTTP is forwarded, not tunnelled: most proxies allow CONNECT only to port 443.
  const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = {
    ...options.headers,
    host: url.host,
    ...(proxy.username && { "proxy-authorization": `Basic ${login}` }),
  };
  const path = url.origin + url.pathname + url.search;
  return clientFor(proxy).request(proxy.origin, { ...options, path, headers, agent: poolFor(proxy) });
}

/** For a library's own HTTPS requests, an agent with the same proxy and trust. Undefined when its default would do. */
export async function libraryAgent(url: URL, chosenProxy: string | undefined): Promise<Agent | undefined> {
  const proxy = proxyFor(url, chosenProxy);
  if (proxy) return tunnelThrough(proxy);
  return hasNamedAuthorities() ? new (process.getBuiltinModule("node:https").Agent)(trustOptions()) : undefined;
}

async function tunnelThrough(proxy: URL): Promise<Agent> {
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  // The agent's own options apply only as far as the proxy.
  class Tunnel extends HttpsProxyAgent<string> {
    override connect(
      ...[request, options]: Parameters<InstanceType<typeof HttpsProxyAgent>["connect"]>
    ): Promise<Socket> {
      return super.connect(request, { ...options, ...trustOptions() });
    }
  }
  return pool(proxy.href, () => new Tunnel(proxy, { ...POOLING, ...trustOptions() }));
}

/** Resolves at the headers of a GET. The time limit also covers its body. */
export async function get(
  url: URL,
  options: { headers: OutgoingHttpHeaders; proxy?: string; timeoutMs: number },
): Promise<IncomingMessage> {
  const { headers, proxy, timeoutMs } = options;
  const request = await openRequest(url, proxyFor(url, proxy), { headers, signal: AbortSignal.timeout(timeoutMs) });
  // `events.once` would stop listening for the error that a later timeout brings.
  return new Promise((resolve, reject) => request.on("response", resolve).on("error", reject).end());
}

function clientFor(url: URL): Pick<typeof import("node:http"), "request" | "Agent"> {
  return url.protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
}

function poolFor(url: URL): Agent {
  return pool(url.protocol, () => new (clientFor(url).Agent)(POOLING));
}

function pool(key: string, create: () => Agent): Agent {
  const agent = pools.get(key) ?? create();
  pools.set(key, agent);
  return agent;
}

function variable(name: string): string {
  return (process.env[name] || process.env[name.toUpperCase()] || "").trim();
}

/** As in curl, a name covers its subdomains. */
function isExempt({ hostname, port, protocol }: URL): boolean {
  const host = `.${hostname}`;
  const names = [host, `${host}:${port || (protocol === "https:" ? 443 : 80)}`, host.replace(/[[\]]/g, "")];
  const entries = variable("no_proxy")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  return entries.some((entry) => entry === "*" || names.some((name) => name.endsWith(entry.replace(/^\*?\.?/, "."))));
}
