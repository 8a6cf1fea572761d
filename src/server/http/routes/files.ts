import type { Context } from "hono";
import { toJson } from "../../../base/json/json.ts";
import type { Download, SessionFiles, UploadBody } from "../../files/session-files.ts";
import { HostError } from "../../host/host.ts";
import { PAGE_SIZE, readPage, readSwitch } from "../requests.ts";
import { API_HEADERS, json } from "../responses.ts";
import { contextOf, type Env, type RouteServices, type Routes, sessionIdOf } from "./route.ts";

const TAR = "application/x-tar";

export function fileRoutes({ host, basePath }: RouteServices): Routes {
  const filesOf = async (c: Context<Env>): Promise<SessionFiles> => {
    const folder = await host.folderOf(sessionIdOf(c), contextOf(c));
    return new (await import("../../files/session-files.ts")).SessionFiles(folder, contextOf(c));
  };
  return {
    "/v1/sessions/:id/files/*": {
      async GET(c) {
        const [files, path] = [await filesOf(c), pathOf(c, basePath)];
        const name = path.split("/").findLast(Boolean) ?? "workspace";
        if (wantsArchive(c)) return attachment(c, await files.readArchive(path), `${name}.tar`, TAR);
        const found = await files.read(path, readPage(c.req, PAGE_SIZE.maximum));
        return "entries" in found ? json(200, toJson(found)) : attachment(c, found, name, "application/octet-stream");
      },
      async PUT(c) {
        const [files, path] = [await filesOf(c), pathOf(c, basePath)];
        const isArchive = wantsArchive(c) || path === "" || path.endsWith("/");
        return json(
          200,
          toJson(await (isArchive ? files.writeArchive(path, bodyOf(c)) : files.write(path, bodyOf(c)))),
        );
      },
      async DELETE(c) {
        await (await filesOf(c)).remove(pathOf(c, basePath), readSwitch(c.req, "recursive"));
        return new Response(null, { status: 204 });
      },
    },
  };
}

/** Taken from the URL itself, so that it is decoded exactly once. */
function pathOf(c: Context<Env>, basePath: string): string {
  const routeLength = `${basePath.replace(/\/$/, "")}/v1/sessions/:id/files`.split("/").length;
  try {
    return decodeURIComponent(new URL(c.req.url).pathname.split("/").slice(routeLength).join("/"));
  } catch {
    throw new HostError("invalid", "The path must be percent-encoded UTF-8. Write a % in a name as %25.");
  }
}

function wantsArchive(c: Context<Env>): boolean {
  const format = c.req.query("format");
  if (format === undefined) return c.req.method !== "PUT" && c.req.header("accept") === TAR;
  if (format.toLowerCase() === "tar") return true;
  throw new HostError("invalid", '"format" must be tar, or be left out.');
}

function bodyOf(c: Context<Env>): UploadBody {
  const encoding = c.req.header("content-encoding") ?? "identity";
  if (encoding !== "identity" || /^multipart\/form-data/i.test(c.req.header("content-type") ?? ""))
    throw new HostError("invalid", "Send the bytes themselves as the body, with no form and no Content-Encoding.");
  // A resumed upload sends only the file's end, which would replace the whole.
  if (c.req.header("content-range") !== undefined)
    throw new HostError(
      "invalid",
      "An upload cannot be resumed or sent in parts. Send it whole, with no Content-Range.",
    );
  async function* content(): AsyncGenerator<Uint8Array> {
    try {
      // Cancelling would close the connection before a refusal could be sent.
      yield* c.req.raw.body?.values({ preventCancel: true }) ?? [];
    } catch (thrown) {
      throw new HostError("invalid", "The body was cut short, so nothing was written.", { cause: thrown });
    }
  }
  return { size: Number(c.req.header("content-length") ?? 0), content: content() };
}

/** A model wrote these bytes. Shown as a page, they would run with the rights of the server's own. */
function attachment(c: Context<Env>, download: Download, name: string, type: string): Response {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  const headers = {
    ...API_HEADERS,
    "Content-Type": type,
    "Content-Disposition": `attachment; filename*=UTF-8''${encoded}`,
    "Content-Security-Policy": "sandbox; default-src 'none'",
    ...(download.size !== undefined && { "Content-Length": String(download.size) }),
  };
  // Hono answers HEAD by dropping the body of a GET, which would leave the file open.
  const isWanted = c.req.method !== "HEAD" && !c.req.raw.signal.aborted;
  if (!isWanted) download.close?.();
  return new Response(isWanted ? streamOf(download) : null, { headers });
}

/** Reads only as fast as the client does. */
function streamOf({ content, close }: Download): ReadableStream<Uint8Array> {
  const chunks = content[Symbol.asyncIterator]();
  let ending: Promise<unknown> | undefined;
  const end = async (): Promise<void> => {
    ending ??= Promise.resolve(chunks.return?.()).finally(close);
    await ending;
  };
  return new ReadableStream({
    async pull(controller) {
      try {
        const next = await chunks.next();
        if (!next.done) return controller.enqueue(next.value);
        controller.close();
      } catch (thrown) {
        controller.error(thrown);
      }
      await end();
    },
    cancel: end,
  });
}
