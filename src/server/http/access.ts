import { createHash, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { UsageError } from "../../base/errors.ts";
import type { Principal } from "../host/host.ts";
import { EVENT_ID_HEADER, refuse } from "./responses.ts";

type Authentication = Principal | boolean | null | undefined;

/** Who may use a server. It needs `token` or `authenticate`; with both, either is enough. */
export interface AccessOptions {
  /** The bearer token. */
  token?: string;
  /** Returns who sent the request, or `true`, to accept it. Anything else refuses it. It must leave the body unread. */
  authenticate?(request: Request): Authentication | Promise<Authentication>;
  /** The names that the server answers to, besides `localhost` and addresses. */
  allowedHosts?: string[];
  /** The origins whose pages may call it. */
  allowedOrigins?: string[];
}

/**
 * Keeps other sites' pages out. Such a page either sends its own `Origin`, or has pointed its own name at this machine
 * and sends that as the `Host`. An address cannot be pointed anywhere, so every address is allowed.
 */
export function checkOrigin({ allowedHosts = [], allowedOrigins = [] }: AccessOptions): MiddlewareHandler {
  const names = allowedHosts.map(hostnameOf);
  const origins = allowedOrigins.map(originOf);
  const share = cors({ origin: origins, exposeHeaders: [EVENT_ID_HEADER, "Retry-After"], maxAge: 600 });
  return async (c, next) => {
    const host = c.req.header("host") ?? new URL(c.req.url).host;
    const url = URL.canParse(`http://${host}`) ? new URL(`http://${host}`) : undefined;
    const name = url?.hostname ?? "";
    const isAddress = isIP(name.replace(/^\[|\]$/g, "")) !== 0;
    if (name !== "localhost" && !isAddress && !names.includes(name)) {
      return refuse(
        403,
        `This server does not answer to the name "${host}". Allow it with --allow-host or allowedHosts.`,
      );
    }
    const origin = c.req.header("origin");
    if (origin === undefined) return next();
    if (origins.includes(origin)) return share(c, next);
    // A proxy in front may have changed the scheme, and the Host too.
    const from = URL.canParse(origin) && new URL(origin).host;
    if (from && (from === url?.host || names.includes(from))) return next();
    return refuse(403, `Pages from ${origin} may not use this server. Allow them with --cors or allowedOrigins.`);
  };
}

/** Sets the request's `principal` variable, if `authenticate` names one. */
export function requireCredentials({ token, authenticate }: AccessOptions): MiddlewareHandler {
  if (!token && !authenticate) throw new UsageError('A server needs a "token", or an "authenticate" function.');
  const expected = token ? digest(token) : undefined;
  return async (c, next) => {
    const given = /^bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    const hasToken = expected && given !== undefined && timingSafeEqual(digest(given), expected);
    const sender = hasToken || (await authenticate?.(c.req.raw));
    const principal = sender && sender !== true && typeof sender.id === "string" && sender.id ? sender : undefined;
    c.set("principal", principal);
    if (principal || sender === true) return next();
    const message = 'The credentials are missing or wrong. Send the header "Authorization: Bearer <token>".';
    return refuse(401, message, { "WWW-Authenticate": "Bearer" });
  };
}

/** Digests have one length, so comparing them does not give away the token's. */
function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

function hostnameOf(text: string): string {
  const url = text.includes("://") ? text : `http://${isIP(text) === 6 ? `[${text}]` : text}`;
  if (URL.canParse(url) && !text.includes("*")) return new URL(url).hostname;
  throw new UsageError(`"${text}" is not a host's name. Give one such as agent.example.com.`);
}

function originOf(text: string): string {
  if (/^https?:\/\/[^*]+$/i.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw new UsageError(`"${text}" is not an origin. Give one such as https://app.example.com.`);
}
