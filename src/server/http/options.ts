/** Who may use a server. It needs `token` or `authenticate`; with both, either admits a request. */
export interface AccessOptions {
  /** The bearer token. */
  token?: string;
  /** Says whether a request may go on. It must leave the body unread. */
  authenticate?(request: Request): boolean | Promise<boolean>;
  /** The names that the server answers to, besides `localhost` and addresses. */
  allowedHosts?: string[];
  /** The origins whose pages may call it. */
  allowedOrigins?: string[];
}

export interface AppOptions extends AccessOptions {
  /** The path under which requests arrive, such as `/agent`. */
  basePath?: string;
  onWarning(message: string): void;
}
