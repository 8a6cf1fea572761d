import type { NewSessionOptions, ServedSession, SessionPage } from "../../protocol/served-sessions.ts";
import { Endpoint, type ServerOptions, sessionPath } from "./endpoint.ts";

export type { NewSessionOptions, ServedSession, SessionPage };

/** The sessions of a server. To open one, give its id to an `HttpClient`. */
export class HttpSessions {
  readonly #endpoint: Endpoint;

  constructor(options: ServerOptions) {
    this.#endpoint = new Endpoint(options);
  }

  /** Resolves to the new session's id. */
  async create(options: NewSessionOptions = {}): Promise<string> {
    const { body } = await this.#endpoint.call({ method: "POST", path: "/v1/sessions", body: JSON.stringify(options) });
    return body.id as string;
  }

  /** One page, the newest first. */
  async list({ limit, cursor }: { limit?: number; cursor?: string } = {}): Promise<SessionPage> {
    const query = new URLSearchParams({ ...(limit !== undefined && { limit: `${limit}` }), ...(cursor && { cursor }) });
    const { body } = await this.#endpoint.call({ method: "GET", path: `/v1/sessions?${query}`, repeatable: true });
    return body as unknown as SessionPage;
  }

  async delete(id: string): Promise<void> {
    await this.#endpoint.call({ method: "DELETE", path: sessionPath(id) });
  }
}
