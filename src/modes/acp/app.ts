import {
  type AgentApp,
  type AgentContext,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  PROTOCOL_VERSION,
} from "@agentclientprotocol/sdk";
import { VERSION } from "../../base/version.ts";
import type { Client } from "./editor.ts";
import { toRequestError } from "./outcome.ts";
import type { Threads } from "./threads.ts";

const INTRODUCTION: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: "pinion", title: "Pinion", version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true },
    sessionCapabilities: { list: {}, resume: {}, close: {} },
  },
  authMethods: [],
};

/** The protocol's methods. `answered` waits for the requests that are being worked on. */
export function createApp(threads: Threads, backlog: Client["backlog"]): { app: AgentApp; answered(): Promise<void> } {
  let capabilities: ClientCapabilities = {};
  const clientOf = (connection: AgentContext): Client => ({ connection, capabilities, backlog });
  const inProgress = new Set<Promise<unknown>>();
  const answer = async <T>(work: () => Promise<T>): Promise<T> => {
    const working = (async () => work())();
    inProgress.add(working);
    try {
      return await working;
    } catch (thrown) {
      throw toRequestError(thrown);
    } finally {
      inProgress.delete(working);
    }
  };

  const app = agent({ name: "pinion" })
    .onRequest("initialize", ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      return INTRODUCTION;
    })
    .onRequest("session/new", ({ params, client }) => answer(() => threads.create(params, clientOf(client))))
    .onRequest("session/load", ({ params, client }) => answer(() => threads.load(params, clientOf(client))))
    .onRequest("session/resume", ({ params, client }) => answer(() => threads.resume(params, clientOf(client))))
    .onRequest("session/list", ({ params }) => answer(() => threads.list(params)))
    .onRequest("session/close", ({ params }) => answer(() => threads.close(params.sessionId)))
    .onRequest("session/set_config_option", ({ params }) => answer(() => threads.get(params.sessionId).choose(params)))
    .onRequest("session/prompt", ({ params, signal }) =>
      answer(() => threads.get(params.sessionId).prompt(params.prompt, signal)),
    )
    .onNotification("session/cancel", ({ params }) => threads.cancel(params.sessionId));
  return { app, answered: async () => void (await Promise.allSettled(inProgress)) };
}
