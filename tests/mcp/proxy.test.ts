import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { everythingOverHttp } from "./support.ts";

/** Forwards everything to one port, and notes each URL that it was asked for. */
async function proxyTo(port: string) {
  const asked: string[] = [];
  const server = createServer((incoming, response) => {
    const { url = "", method, headers } = incoming;
    asked.push(url);
    const onward = request({ host: "127.0.0.1", port, path: "/mcp", method, headers }, (answer) => {
      answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward.on("error", () => response.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, asked };
}

test("a remote server is reached through the proxy, and a local one is not", async () => {
  const w = await world([toolCall("mcp__remote__get_sum", { a: 2, b: 3 }), "done"]);
  const { url, port } = await everythingOverHttp();
  const proxy = await proxyTo(port);
  // The same server, by an address that does not count as local.
  const remote = `http://[::ffff:7f00:1]:${port}/mcp`;
  w.agentFile("mcp.json", {
    mcpServers: { remote: { url: remote, exposure: "direct" }, local: { url, exposure: "direct" } },
  });
  Object.assign(w.env, { http_proxy: proxy.url, no_proxy: new URL(w.url).host });
  expect(await w.run("-p", "go")).toMatchObject({ code: 0, stderr: "" });
  expect(w.requests[1]?.text).toContain("The sum of 2 and 3 is 5.");
  expect(w.requests[1]?.text).toContain("mcp__local__echo");
  expect(new Set(proxy.asked)).toEqual(new Set([remote]));
});
