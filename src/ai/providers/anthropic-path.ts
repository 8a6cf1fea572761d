/** The path of a route of Anthropic's API. People write its `baseUrl` both with the version and without. */
export function anthropicPath(baseUrl: string, route: string): string {
  return /\/v1\/*(\?|$)/.test(baseUrl) ? route : `/v1${route}`;
}
