// The fragment holds the open session and, for a moment, the token. A browser never sends it to a server.

const fragment = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const linkTo = (sessionId: string): string => `#${new URLSearchParams({ session: sessionId })}`;

export const sessionInUrl = (): string | undefined => fragment().get("session") || undefined;

/** Rewrites the current entry of the browser's history. */
export function replaceUrl(sessionId: string | undefined): void {
  history.replaceState(null, "", location.pathname + location.search + (sessionId ? linkTo(sessionId) : ""));
}

/** Takes the link's token out of the address bar. */
export function takeToken(): string | undefined {
  const token = fragment().get("token") ?? undefined;
  if (token !== undefined) replaceUrl(sessionInUrl());
  return token;
}

/** The token in what the user pasted, which may be the whole link. */
export function tokenIn(pasted: string): string {
  const [, linkFragment] = /^\s*https?:\S*#(\S*)/.exec(pasted) ?? [];
  return new URLSearchParams(linkFragment).get("token") ?? pasted.trim();
}
