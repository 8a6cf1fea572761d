// The signed tokens that name an owner: the server's own, and those of the product's identity provider.
import { createRemoteJWKSet, decodeProtectedHeader, errors, type JWTPayload, jwtVerify, SignJWT } from "jose";
import { messageOf, orElse } from "../../base/errors.ts";
import { type NewTokenOptions, type OwnerToken, TOKEN_SECONDS } from "../../protocol/owners.ts";
import { HostError } from "../host/host.ts";
import type { ServerSecret } from "../host/secret.ts";
import { isOwnerName } from "./name.ts";
import type { JwksOptions } from "./options.ts";

const OWN_HEADER = { alg: "HS256", typ: "pinion+jwt" };

/** What a valid token allows. */
export interface Grant {
  owner: string;
  /** The only session that it reaches. */
  sessionId?: string;
  /** In milliseconds since 1970. */
  expiresAt: number;
}

export async function mintToken(secret: ServerSecret, options: NewTokenOptions): Promise<OwnerToken> {
  const { owner, sessionId, ttlSeconds = TOKEN_SECONDS.default } = options;
  const exp = Math.ceil(Date.now() / 1000) + ttlSeconds;
  const token = await new SignJWT({ sub: owner, sessionId, exp })
    .setProtectedHeader(OWN_HEADER)
    .sign(secret.key("tokens"));
  return { token, expiresAt: new Date(exp * 1000).toJSON() };
}

export class TokenVerifier {
  readonly #secret: ServerSecret;
  readonly #verifyForeign: ((token: string) => Promise<JWTPayload>) | undefined;

  constructor(secret: ServerSecret, jwks: JwksOptions | undefined) {
    this.#secret = secret;
    this.#verifyForeign = jwks && foreignVerifier(jwks);
  }

  /** Resolves to nothing for a token that is wrong or has expired. */
  async verify(token: string): Promise<Grant | undefined> {
    const isOwn = orElse(() => decodeProtectedHeader(token).typ, undefined) === OWN_HEADER.typ;
    try {
      const claims = await (isOwn ? this.#verifyOwn(token) : this.#verifyForeign?.(token));
      if (!isOwnerName(claims?.sub) || claims.exp === undefined) return undefined;
      const sessionId = isOwn ? (claims.sessionId as string | undefined) : undefined;
      return { owner: claims.sub, sessionId, expiresAt: claims.exp * 1000 };
    } catch (thrown) {
      if (thrown instanceof errors.JOSEError) return undefined;
      throw thrown;
    }
  }

  async #verifyOwn(token: string): Promise<JWTPayload | undefined> {
    if (!this.#secret.isAvailable) return undefined;
    return (await jwtVerify(token, this.#secret.key("tokens"), { algorithms: [OWN_HEADER.alg] })).payload;
  }
}

function foreignVerifier({ url, issuer, audience }: JwksOptions): (token: string) => Promise<JWTPayload> {
  const remote = createRemoteJWKSet(new URL(url));
  const findKey: (...args: Parameters<typeof remote>) => ReturnType<typeof remote> = (...args) =>
    remote(...args).catch((thrown: unknown) => {
      const tokenFaults = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (tokenFaults.some((kind) => thrown instanceof kind)) throw thrown;
      // A 401 would sign users out for what is the provider's outage.
      throw new HostError("unavailable", `The keys that sign tokens could not be fetched: ${messageOf(thrown)}`);
    });
  return async (token) => {
    try {
      return (await jwtVerify(token, findKey, { issuer, audience })).payload;
    } catch (thrown) {
      if (!(thrown instanceof errors.JWKSMultipleMatchingKeys)) throw thrown;
      // A token need not name its key, and a provider lists two while it changes them.
      for await (const key of thrown) {
        const verified = await jwtVerify(token, key, { issuer, audience }).catch(() => undefined);
        if (verified) return verified.payload;
      }
      throw thrown;
    }
  };
}
