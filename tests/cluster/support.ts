import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { afterAll, beforeAll, onTestFailed, onTestFinished, vi } from "vitest";
import { POSTGRES_BIN, ScratchPostgres, sql } from "../../bench/support/postgres.ts";
import type { ChatReply } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { describeWith } from "../support/needs.ts";
import { serve } from "../support/server.ts";

/** The server of the suite that is running. */
export let postgres: ScratchPostgres;

export function describeCluster(name: string, suite: () => void) {
  vi.setConfig({ testTimeout: 90_000 });
  describeWith({ what: "PostgreSQL", present: !!POSTGRES_BIN, install: "apt-get install postgresql" }, name, () => {
    beforeAll(async () => {
      postgres = await ScratchPostgres.create(["fsync=off"]);
    });
    afterAll(() => postgres.remove());
    suite();
  });
}

/** An empty database, and a way to start nodes on it. `flags` may be made from the world. */
export async function cluster(replies: ChatReply[] = [], flags: string[] | ((w) => string[]) = []) {
  const [w, url] = await Promise.all([world(replies), postgres.newDatabase()]);
  const shared = ["--model", "mock/wren-1", "--database", url, ...(typeof flags === "function" ? flags(w) : flags)];
  return {
    ...w,
    url,
    async node(...more: string[]) {
      const node = await serve(w, ...shared, ...more);
      onTestFailed(() => console.error(`The node at ${node.url} said:\n${node.output.stderr}`));
      return node;
    },
    sql: (text: string, values?: unknown[]) => sql(url, text, values),
  };
}

export const prompt = (message: string, more = {}) => ({ type: "prompt", message, ...more });
export const ofType = (wanted: string) => (event) => event.type === wanted;
export const textOf = ({ content }) =>
  typeof content === "string" ? content : content.map((part) => part.text).join("");
/** What the model was told, without the system prompt. */
export const toldIn = (request) =>
  request.body.messages.filter(({ role }) => role === "user" || role === "tool").map(textOf);

export async function conversation(node, id: string) {
  const { messages } = (await node.command(id, { type: "get_messages" })).data;
  return messages.filter(({ role }) => role !== "system").map((message) => `${message.role}: ${textOf(message)}`);
}

/** A session that is on `first`, since `second` starts only when a node holds it. Its events come through `second`. */
export async function heldByFirst(c: Awaited<ReturnType<typeof cluster>>, ...flagsOfFirst: string[]) {
  const first = await c.node(...flagsOfFirst);
  const id = await first.create();
  // It is refused, but waits for a lasting hold. A read would go past a slow queue, and leave the session to any node.
  await first.command(id, prompt(""));
  const second = await c.node();
  return { first, second, id, watch: await second.watch(id) };
}

/** A way to the database that can be cut for one node alone. */
export async function databaseLink(direct: string) {
  const url = new URL(direct);
  const target = { host: url.hostname, port: Number(url.port) };
  const sockets: Socket[] = [];
  let isCut = false;
  const server = createServer((socket) => {
    if (isCut) return void socket.destroy();
    sockets.push(socket);
    pipeline(socket, connect(target), socket, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  url.port = String((server.address() as AddressInfo).port);
  return {
    url: url.href,
    cut() {
      isCut = true;
      for (const socket of sockets.splice(0)) socket.destroy();
    },
    mend() {
      isCut = false;
    },
  };
}
