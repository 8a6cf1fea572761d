import { type Context, completeSimple, type Message, type Model, type StreamOptions } from "../../src/ai.ts";
import { type ChatReply, event } from "../support/chat-server.ts";
import { connect, hello } from "./fixtures.ts";

export const events = (...list: object[]) => ({ raw: list.map(event).join("") });
export const image = { type: "image", data: "AAAA", mimeType: "image/png" } as const;
export const readTool = { name: "read", description: "Reads", parameters: { type: "object", properties: {} } };
/** As a session file would give them back. */
export const stored = (...messages: Message[]): Context => ({ messages: JSON.parse(JSON.stringify(messages)) });

/** Helpers for one wire API, given a stream that it accepts. */
export function wire(api: string, defaultId: string, plain: ChatReply) {
  const open = (replies: ChatReply[], overrides: Partial<Model> = {}) =>
    connect(replies, { api, id: defaultId, maxTokens: 32_000, ...overrides });
  return {
    open,
    answer: async (reply: ChatReply) => completeSimple((await open([reply])).model, hello),
    async sent(overrides: Partial<Model>, options: StreamOptions = {}, context = hello) {
      const { ask, requests } = await open([plain], overrides);
      await ask(context, options);
      return requests[0] as (typeof requests)[number];
    },
  };
}
