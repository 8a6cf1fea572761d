import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";

const FILES = new Map([
  ["/", { name: "index.html", type: "text/html" }],
  ["/app.js", { name: "app.js", type: "text/javascript" }],
  ["/app.css", { name: "app.css", type: "text/css" }],
  ["/icon.svg", { name: "icon.svg", type: "image/svg+xml" }],
]);

/** A message's images are `data:` addresses. Nothing else is allowed that is not the server's own. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

/** Where the page's files are, below the handler's root. They hold no secret, and so need no token. */
export const PAGE_PATHS: readonly string[] = [...FILES.keys()];

/** One of `PAGE_PATHS`. The files name each other and the API by relative addresses, so any prefix works. */
export async function pageFile(path: string): Promise<Response> {
  const file = FILES.get(path);
  if (!file) throw new RangeError(`The page has no file at ${path}.`);
  const text = await readFile(createRequire(import.meta.url).resolve(`#web/${file.name}`), "utf8");
  return new Response(text, {
    headers: {
      "content-type": `${file.type}; charset=utf-8`,
      "content-security-policy": CONTENT_SECURITY_POLICY,
      "cross-origin-opener-policy": "same-origin",
      "x-content-type-options": "nosniff",
      "referrer-policy": "no-referrer",
      "cache-control": "no-cache",
    },
  });
}
