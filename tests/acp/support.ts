import { PassThrough, Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import type { Loose } from "../../src/base/loose.ts";
import { never } from "../support/chat-server.ts";
import { eventually, type world } from "../support/cli.ts";

export const MODEL = ["--model", "mock/wren-1"];
export const pick = (optionId: string) => ({ outcome: { outcome: "selected", optionId } });

/** The protocol's own client, connected to the built binary. It answers questions from `answers`, in order. */
export async function editor(w: Awaited<ReturnType<typeof world>>, flags = MODEL, clientCapabilities: Loose = {}) {
  const { child, output, done } = w.start("--mode", "acp", ...flags);
  const notifications: Loose[] = [];
  const questions: Loose[] = [];
  const answers: Loose[] = [];
  const ask = ({ params }: Loose) => {
    questions.push(params);
    return answers.shift() ?? never();
  };
  const bytes = Readable.toWeb(child.stdout.pipe(new PassThrough())) as ReadableStream<Uint8Array>;
  const { agent } = client()
    .onNotification("session/update", ({ params }) => void notifications.push(params))
    .onRequest("session/request_permission", ask)
    .onRequest("elicitation/create", ask)
    .connect(ndJsonStream(Writable.toWeb(child.stdin), bytes));
  const request = (method: string, params: object): Promise<Loose> => agent.request(method, params);
  const introduction = await request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities });

  const thread = (sessionId: string) => {
    const all = () => notifications.filter((one) => one.sessionId === sessionId).map(({ update }) => update);
    const updates = (kind: string) => all().filter(({ sessionUpdate }) => sessionUpdate === kind);
    return {
      sessionId,
      all,
      updates,
      next: (kind: string) => eventually(() => updates(kind)[0]),
      said: (kind = "agent_message_chunk") =>
        updates(kind)
          .map(({ content }) => content.text)
          .join(""),
      prompt: (...blocks: (string | object)[]) =>
        request("session/prompt", {
          sessionId,
          prompt: blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block)),
        }),
      cancel: () => agent.notify("session/cancel", { sessionId }),
      choose: (configId: string, value: string) => request("session/set_config_option", { sessionId, configId, value }),
    };
  };
  return {
    child,
    output,
    done,
    introduction,
    questions,
    answers,
    request,
    thread,
    async open(params: object = {}) {
      const { sessionId, configOptions } = await request("session/new", { cwd: w.cwd, mcpServers: [], ...params });
      return { ...thread(sessionId), configOptions };
    },
    leave() {
      child.stdin.end();
      return done;
    },
  };
}
