import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer as createProxy } from "node:http";
import { type AddressInfo, connect, type Server } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { eventually, world } from "../support/cli.ts";
import { describeWith, onPath } from "../support/needs.ts";

const ASK = ["--model", "wren-1", "-p", "go"];
const splice = (socket, port: number) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});

async function listen(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

/** The scripted server behind TLS, with a certificate that signs itself. It asks for a tool, and then answers. */
async function secureWorld() {
  const w = await world([{ toolCalls: [{ name: "missing" }] }, "secure"]);
  const request =
    "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", request.split(" "), { cwd: w.cwd, stdio: "ignore" });
  const connections: unknown[] = [];
  const port = await listen(
    createServer({ key: w.read("key"), cert: w.read("cert") }, (socket) => {
      connections.push(socket);
      splice(socket, Number(new URL(w.url).port));
    }),
  );
  w.agentFile("models.json", { providers: { mock: { ...w.provider, baseUrl: `https://127.0.0.1:${port}/v1` } } });
  return { ...w, port, connections };
}

describeWith({ what: "openssl", present: onPath("openssl"), install: "apt-get install openssl" }, "TLS", () => {
  test("an unknown certificate is refused, and a trusted one serves every turn on one connection", async () => {
    const { run, env, path, requests, connections } = await secureWorld();
    expect(await run(...ASK)).toMatchObject({ code: 1, stderr: expect.stringContaining("NODE_EXTRA_CA_CERTS") });
    expect(requests).toEqual([]);
    connections.length = 0;
    env.NODE_EXTRA_CA_CERTS = path("cert");
    expect(await run(...ASK)).toMatchObject({ code: 0, stdout: "secure\n" });
    expect([requests.length, connections.length]).toEqual([2, 1]);
  });

  test("one tunnel through a proxy serves every turn", async () => {
    const { run, env, path, port } = await secureWorld();
    const tunnels: unknown[] = [];
    const proxy = createProxy().on("connect", ({ url, headers }, socket) => {
      tunnels.push([url, headers["proxy-authorization"], headers.authorization]);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, port);
    });
    env.HTTPS_PROXY = `http://me:pass@127.0.0.1:${await listen(proxy)}`;
    env.NODE_EXTRA_CA_CERTS = path("cert");
    expect(await run(...ASK)).toMatchObject({ code: 0, stdout: "secure\n" });
    expect(tunnels).toEqual([[`127.0.0.1:${port}`, `Basic ${btoa("me:pass")}`, undefined]]);
  });

  test("a proxy that never answers does not hold up a signal", async () => {
    const { start, env } = await secureWorld();
    const waiting: unknown[] = [];
    env.HTTPS_PROXY = `127.0.0.1:${await listen(createProxy().on("connect", (_request, socket) => waiting.push(socket)))}`;
    const { child, done } = start(...ASK);
    child.stdin.end();
    await eventually(() => waiting.length);
    child.kill("SIGTERM");
    expect((await done).code).toBe(143);
  });
});
