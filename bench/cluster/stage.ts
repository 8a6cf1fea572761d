import { HttpClient } from "../../src/client.ts";
import { PINION_SCRIPT } from "../support/agents.ts";
import { Home } from "../support/home.ts";
import {
  type ScriptedReply,
  type ScriptedServer,
  type SentMessage,
  scriptedServer,
} from "../support/scripted-server.ts";
import { Served, TOKEN } from "../support/served.ts";

/** A scripted model, a home, and the servers and clients that use them. */
export class Stage {
  readonly home: Home;
  readonly #model: ScriptedServer;
  readonly #servers: Served[] = [];
  readonly #clients: HttpClient[] = [];

  private constructor(model: ScriptedServer) {
    this.#model = model;
    this.home = new Home(model.url);
  }

  /** `script` is given the latest prompt, and how many replies it has had. */
  static async use<T>(
    script: (prompt: string, step: number) => ScriptedReply,
    work: (stage: Stage) => Promise<T>,
  ): Promise<T> {
    const stage = new Stage(await scriptedServer((_, messages) => script(...placeIn(messages()))));
    try {
      return await work(stage);
    } finally {
      await stage.stop();
      stage.#model.close();
      stage.home.remove();
    }
  }

  async serve(database?: string): Promise<Served> {
    const flags = database ? ["--database", database] : [];
    const server = await Served.start(this.home, [PINION_SCRIPT, "serve", "--port", "0", ...flags]);
    this.#servers.push(server);
    return server;
  }

  /** A client of a new session. `route` picks the server for each request, as a load balancer would. */
  async connect(route: () => Served): Promise<HttpClient> {
    const balanced: typeof fetch = (url, init) => fetch(String(url).replace(/^http:\/\/[^/]+/, route().url), init);
    const client = new HttpClient({ url: route().url, token: TOKEN, fetch: balanced });
    this.#clients.push(client);
    await client.start();
    return client;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#clients.splice(0).map((client) => client.stop()));
    await Promise.all(this.#servers.splice(0).map((server) => server.stop()));
  }
}

export function words(count: number): object[] {
  return Array.from({ length: count }, (_, index) => ({ content: `word${index} ` }));
}

export function bashCall(index: number, id: string, command: string): object {
  const call = { name: "bash", arguments: JSON.stringify({ command }) };
  return { tool_calls: [{ index, id, type: "function", function: call }] };
}

function placeIn(messages: SentMessage[]): [prompt: string, step: number] {
  const at = messages.findLastIndex(({ role }) => role === "user");
  const content = messages[at]?.content ?? "";
  const prompt = typeof content === "string" ? content : content.map(({ text }) => text).join("");
  return [prompt, messages.slice(at).filter(({ role }) => role === "assistant").length];
}
