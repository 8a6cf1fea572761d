import type { Context } from "hono";
import { toJson } from "../../base/json/json.ts";
import { readAgUiRequest } from "../chat/ag-ui/request.ts";
import { AgUiWriter } from "../chat/ag-ui/writer.ts";
import { uiMessages } from "../chat/ai-sdk/messages.ts";
import { type AiSdkRequest, readAiSdkRequest } from "../chat/ai-sdk/request.ts";
import { AiSdkWriter } from "../chat/ai-sdk/writer.ts";
import { ChatExchange } from "../chat/exchange.ts";
import { ChatSession } from "../chat/session.ts";
import type { ChatRequest, ChatWriter, SendData } from "../chat/types.ts";
import type { StreamWatch, StreamWatcher } from "./event-stream.ts";
import { readKey, readObject } from "./requests.ts";
import { API_HEADERS, json, refuse } from "./responses.ts";
import { contextOf, type Env, type RouteServices, sessionIdOf } from "./routes/route.ts";

export async function postChat(c: Context<Env>, services: RouteServices): Promise<Response> {
  return streamUiMessage(c, services, await readAiSdkRequest(await readObject(c.req)));
}

export async function getMessages(c: Context<Env>, services: RouteServices): Promise<Response> {
  const { snapshot } = await sessionOf(c, services).snapshot();
  return json(200, toJson({ messages: uiMessages(snapshot) }));
}

export async function resumeChat(c: Context<Env>, services: RouteServices): Promise<Response> {
  // Hono answers HEAD by dropping the body of a GET, which would leave a stream that nobody reads.
  if (c.req.method === "HEAD") return refuse(405, "This path takes GET.", { Allow: "GET" });
  const { isRunning } = await sessionOf(c, services).state();
  return isRunning ? streamUiMessage(c, services, {}) : new Response(null, { status: 204, headers: API_HEADERS });
}

export async function postAgUi(c: Context<Env>, services: RouteServices): Promise<Response> {
  const request = await readAgUiRequest(await readObject(c.req));
  return stream(c, services, request, (send) => new AgUiWriter(send, request));
}

function sessionOf(c: Context<Env>, { host }: RouteServices): ChatSession {
  return new ChatSession(host, sessionIdOf(c), contextOf(c));
}

function streamUiMessage(c: Context<Env>, services: RouteServices, request: AiSdkRequest): Promise<Response> {
  const headers = { "X-Vercel-AI-UI-Message-Stream": "v1" };
  return stream(c, services, request, (send) => new AiSdkWriter(send, request), headers);
}

function stream(
  c: Context<Env>,
  services: RouteServices,
  request: ChatRequest,
  createWriter: (send: SendData) => ChatWriter,
  headers?: Record<string, string>,
): Promise<Response> {
  const idempotencyKey = readKey(c.req) ?? request.idempotencyKey;
  const traceparent = c.req.header("traceparent");
  const begin = async ({ write, end }: StreamWatcher): Promise<StreamWatch> => {
    const exchange = await ChatExchange.open(sessionOf(c, services), { ...request, idempotencyKey, traceparent });
    const writer = createWriter((data) => write(`data: ${data}\n\n`));
    // The headers go out first: a stream that ends before them counts as broken.
    setImmediate(() => exchange.respond(writer).then(end, end));
    return { startsAfter: exchange.startsAfter, stop: () => exchange.stop(), expire: () => exchange.expire() };
  };
  const allHeaders = { ...Object.fromEntries(c.res.headers), ...headers };
  return services.streams.start(c, begin, allHeaders);
}
