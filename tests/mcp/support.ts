import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ROOT } from "../support/cli.ts";

const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");

export const everything = { command: process.execPath, args: [EVERYTHING, "stdio"] };

export const testServer = (...faults: string[]) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, "test-server.mjs"), ...faults],
  exposure: "direct" as const,
});

/** The reference server listens on every interface, so this holds it to loopback and has it print its port. */
const ON_LOOPBACK = `
  import { Server } from "node:net";
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port) {
    return listen.call(this, Number(port), "127.0.0.1", () => console.log("port", this.address().port));
  };`;

export async function everythingOverHttp(port = "0") {
  const preload = `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  const child = spawn(process.execPath, ["--import", preload, EVERYTHING, "streamableHttp"], { env: { PORT: port } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const bound = await new Promise<string>((resolve) =>
    child.stdout.on("data", (text) => {
      const found = /^port (\d+)/m.exec(String(text))?.[1];
      if (found) resolve(found);
    }),
  );
  const stop = () => child.kill("SIGKILL") && once(child, "exit");
  return { url: `http://127.0.0.1:${bound}/mcp`, port: bound, stop };
}
