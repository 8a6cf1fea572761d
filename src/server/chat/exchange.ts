import { contentText, toolCallsOf, type UserMessage } from "../../ai/types/messages.ts";
import { messageOf } from "../../base/errors.ts";
import type { RunResult } from "../../session/run/result.ts";
import { HostError } from "../host/host.ts";
import { ChatReply, isOpenRequest } from "./reply.ts";
import { outdated, sendInstead } from "./rewind.ts";
import type { ChatSession, EventFeed } from "./session.ts";
import type { ChatRequest, ChatWriter, Ending, OpenRequest, Prompt } from "./types.ts";

const LOST = "The server closed the session before the reply was complete. Reconnect to see whether the run goes on.";
const EXPIRED = "The token expired before the reply was complete. The run goes on: reconnect with a new token.";

/** One request and its response. The run is the session's, and goes on when either of them ends. */
export class ChatExchange {
  readonly #session: ChatSession;
  readonly #request: ChatRequest;
  readonly #feed: EventFeed;
  /** Whether `agent_settled` is sure to come. */
  #isRunning: boolean;
  /** The result of a run that was over before the response began. */
  #lastResult: RunResult | undefined;
  #whyCutShort = LOST;

  private constructor(session: ChatSession, request: ChatRequest, feed: EventFeed, isRunning: boolean) {
    this.#session = session;
    this.#request = request;
    this.#feed = feed;
    this.#isRunning = isRunning;
  }

  /** Starts the run, or joins it. What fails here is refused with an HTTP status. */
  static async open(session: ChatSession, request: ChatRequest): Promise<ChatExchange> {
    const { prompt, replaces, tools, idempotencyKey } = request;
    if (request.dialogAnswers?.size) await assertLatestReply(session, request);
    if (!prompt || (await makeWay(session, prompt, request)) === "join")
      return new ChatExchange(session, request, await session.watch({ snapshot: true }), false);
    if (tools?.length) await session.command({ type: "register_tools", tools });
    const command = { type: "prompt", ...prompt, traceparent: request.traceparent };
    const send = (): Promise<{ data: { disposition: string }; eventId: number }> =>
      session.command(command, idempotencyKey);
    const { data, eventId } = await (replaces ? sendInstead(session, replaces, prompt, send) : send());
    return new ChatExchange(session, request, await session.watch({ after: eventId }), data.disposition === "started");
  }

  get startsAfter(): number {
    return this.#feed.lastId;
  }

  /** Writes the reply until the run ends, or needs an answer that the request did not bring. */
  async respond(writer: ChatWriter): Promise<void> {
    const reply = new ChatReply(writer, this.#request.shown);
    const ending = await this.#follow(reply).catch((thrown): Ending => ({ kind: "error", message: messageOf(thrown) }));
    this.stop();
    reply.end(ending);
  }

  stop(): void {
    this.#feed.stop();
  }

  /** Ends the response with an error, since the libraries take a stream that just ends for a whole reply. */
  expire(): void {
    this.#whyCutShort = EXPIRED;
    this.stop();
  }

  async #follow(reply: ChatReply): Promise<Ending> {
    let hasEvents = this.#isRunning || this.#feed.hasUnread;
    while (hasEvents || (await this.#hasMoreToTell())) {
      const events = await this.#feed.next();
      if (!events) return { kind: "error", message: this.#whyCutShort };
      for (const event of events) {
        reply.apply(event);
        if (reply.result) return { kind: "done", result: reply.result };
        if (event.type !== "snapshot") continue;
        this.#isRunning = event.state.isStreaming;
        this.#lastResult = this.#isRunning || events.some(isOpenRequest) ? undefined : event.lastRun?.result;
      }
      reply.flush();
      for (const request of reply.requests.values()) if (await this.#answer(request)) reply.requests.delete(request.id);
      if (reply.requests.size > 0) return { kind: "waiting", requests: [...reply.requests.values()] };
      hasEvents = this.#isRunning;
    }
    return { kind: "done", result: this.#lastResult };
  }

  /** An extension's command is no run, so no event marks its end. */
  async #hasMoreToTell(): Promise<boolean> {
    if (this.#lastResult) return false;
    const { isRunning, eventId } = await this.#session.state();
    return isRunning || eventId > this.#feed.lastId;
  }

  /** Returns whether the request brought an answer. */
  async #answer(open: OpenRequest): Promise<boolean> {
    const { dialogAnswers, toolAnswers } = this.#request;
    const isTool = open.type === "tool_request";
    const answer = isTool ? toolAnswers?.get(open.toolCallId) : dialogAnswers?.get(open.id);
    if (answer)
      await this.#session.command({ ...answer, type: isTool ? "tool_response" : "extension_ui_response", id: open.id });
    return answer !== undefined;
  }
}

/** Decides what a message means while a run is in progress. */
async function makeWay(session: ChatSession, prompt: Prompt, request: ChatRequest): Promise<"join" | "start"> {
  if (!(await session.state()).isRunning) return "start";
  const { snapshot, pending } = await session.snapshot();
  if (!snapshot.state.isStreaming) return "start";
  const running = snapshot.messages.findLast((message) => message.role === "user");
  if (running && isRepeat(running, prompt, request)) return "join";
  if (!pending.some(isOpenRequest))
    throw new HostError("conflict", "This session is already running. Wait for it, or abort it.");
  // The user has written something else instead of answering.
  await session.command({ type: "abort" });
  return "start";
}

function isRepeat({ content, messageId }: UserMessage, prompt: Prompt, request: ChatRequest): boolean {
  const images = typeof content === "string" ? [] : content.filter((block) => block.type === "image");
  const isSame =
    contentText(content) === prompt.message &&
    images.length === prompt.images.length &&
    images.every(({ data }, index) => data === prompt.images[index]?.data);
  if (request.replaces) return isSame && request.idempotencyKey !== undefined;
  // A template or an extension may have changed the text.
  return isSame || (messageId !== undefined && messageId === request.idempotencyKey);
}

/** An answer that comes after another message would get that message's reply, as if it were the rest of its own. */
async function assertLatestReply(session: ChatSession, { shown, dialogAnswers }: ChatRequest): Promise<void> {
  if (!shown?.calls.size) return;
  const { snapshot, pending } = await session.snapshot();
  if (pending.filter(isOpenRequest).some(({ id }) => dialogAnswers?.has(id))) return;
  const reply = snapshot.messages.slice(snapshot.messages.findLastIndex(({ role }) => role === "user") + 1);
  const calls = reply.flatMap((message) => (message.role === "assistant" ? toolCallsOf(message) : []));
  if (!calls.some(({ id }) => shown.calls.has(id))) throw outdated();
}
