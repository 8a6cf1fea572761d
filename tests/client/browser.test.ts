import { mkdirSync, symlinkSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const APP = `
import { HttpClient } from "pinion-agent/client";
const client = new HttpClient({ url: "http://127.0.0.1/#token=t", sessionId: "s" });
client.onEvent(() => { throw new Error("Broken view"); });
finish(client.start().then(() => client.run("go")).finally(() => client.stop()));
`;

/** Just enough of a server for one run. */
function oneRun() {
  const { readable, writable } = new TransformStream();
  const headers = { "pinion-event-id": "1" };
  const settled = `id: 2\ndata: {"type":"agent_settled","result":{"status":"completed","text":"é"}}\n\n`;
  return async (_, { body }) => {
    if (!body) return new Response(readable, { headers });
    if (JSON.parse(body).type === "prompt") void writable.getWriter().write(new TextEncoder().encode(settled));
    return Response.json({ type: "response", success: true, data: {} }, { headers });
  };
}

test("an application that imports the package bundles for a browser, and runs with none of Node's globals", async () => {
  const { path, write } = scratch();
  mkdirSync(path("node_modules"));
  symlinkSync(ROOT, path("node_modules/pinion-agent"));
  const { outputFiles } = await build({
    entryPoints: [write("app.js", APP)],
    bundle: true,
    platform: "browser",
    write: false,
  });
  const code = outputFiles[0].text;
  expect(code).not.toMatch(/["'`]node:|\bBuffer\b/);

  const reported = [];
  const web = { URL, URLSearchParams, AbortController, TextEncoder, TextDecoderStream, setTimeout, clearTimeout };
  const result = await new Promise((finish) =>
    runInNewContext(code, { ...web, finish, fetch: oneRun(), reportError: (error) => reported.push(error.message) }),
  );
  expect(result).toEqual({ status: "completed", text: "é" });
  expect(reported).toEqual(["A subscriber failed: Broken view"]);
});

test("the clients take only types from the engine", async () => {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ["src/client.ts"],
    bundle: true,
    platform: "node",
    packages: "external",
    metafile: true,
    write: false,
  });
  const folders = Object.keys(metafile.inputs).flatMap((path) => /^src\/(\w+)\//.exec(path)?.[1] ?? []);
  expect(new Set(folders)).toEqual(new Set(["base", "protocol", "client"]));
});
