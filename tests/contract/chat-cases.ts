import { HttpAgent } from "@ag-ui/client";
import { Chat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  validateUIMessages,
} from "ai";
import { describe, expect, test } from "vitest";
import { type ChatReply, frame, inTwoHalves, toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { api } from "../support/server.ts";
import { type Deploy, lastSent } from "./transport.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const echo = (word: string) => ({ name: "bash", arguments: { command: `echo ${word}` } });
const EXTENSION = `export default (pi) => {
  pi.registerCommand("hello", { handler: async (_, { ui }) => ui.notify("Hello there") });
  pi.on("tool_call", async ({ input }, { ui }) => {
    if (input.path === "quiz" && (await ui.confirm("Sure?", "Really")))
      return { block: true, reason: "Chose " + (await ui.select("Which?", ["a", "b"])) };
  });
};`;

/** A session that asks before `bash`. Requests go to each of the servers in turn. */
async function chatting(deploy: Deploy, replies: ChatReply[]) {
  const w = await world(replies);
  w.write("note.txt", "a note");
  w.agentFile("prompts/greet.md", "Say hi");
  w.settings({ retry: { baseDelayMs: 1 } });
  const servers = await deploy(w, ["--model", "mock/wren-1", "--ask", "bash", "-e", w.agentFile("quiz.js", EXTENSION)]);
  let sent = 0;
  const send = (path, init) => fetch(servers.urls[sent++ % servers.urls.length] + path, init);
  const server = api(servers.urls[0], servers.token);
  const id = await server.create();
  const path = `/v1/sessions/${id}`;
  const headers = { Authorization: `Bearer ${servers.token}` };
  return {
    ...w,
    server,
    crash: servers.crash,
    id,
    path,
    abort: () => server.command(id, { type: "abort" }),
    idle: () => eventually(async () => !(await server.command(id, { type: "get_state" })).data.isStreaming),
    history: async () => (await server.json(`${path}/chat`)).messages,
    chat(messages = []) {
      const chat = new Chat({
        messages,
        onFinish: () => chat.responses++,
        transport: new DefaultChatTransport({ api: `${path}/chat`, headers, fetch: send }),
        sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
      });
      return Object.assign(chat, { responses: 0 });
    },
    agent: (content) =>
      new HttpAgent({
        url: `${path}/ag-ui`,
        headers,
        fetch: send,
        initialMessages: [{ id: "u", role: "user", content }],
      }),
  };
}

/** A UI message in short. */
const outline = ({ parts }) =>
  parts
    .filter(({ type }) => type !== "step-start")
    .map((part) => [part.type, part.text ?? part.data?.text ?? part.output?.trim() ?? part.state].join(": "));
const said = (agent) => agent.messages.map(({ role, content = "" }) => `${role}: ${content}`.trim());

async function decide(chat, approved: boolean, reason?: string) {
  const { approval } = chat.lastMessage.parts.find(({ state }) => state === "approval-requested");
  const before = chat.responses;
  await chat.addToolApprovalResponse({ id: approval.id, approved, reason });
  await eventually(() => chat.responses > before && chat.status !== "streaming");
  expect(chat.error).toBeUndefined();
}

export function chatCases(deploy: Deploy) {
  describe("the AI SDK's chat", () => {
    test("completes a conversation with reasoning, calls, an approval and a denial, and gives it back", async () => {
      const read = { name: "read", arguments: { path: "note.txt" } };
      const first = { thinking: "Hm.", text: "Looking.", toolCalls: [read, echo("one"), echo("two")] };
      const s = await chatting(deploy, [first, "Done.", "Welcome."]);
      const chat = s.chat();
      await chat.sendMessage({ text: "Go" });
      expect(outline(chat.lastMessage).at(-1)).toBe("tool-bash: approval-requested");
      await decide(chat, true);
      await decide(chat, false, "Once is enough.");
      const reply = ["reasoning: Hm.", "text: Looking.", "tool-read: a note", "tool-bash: one"];
      expect(outline(chat.lastMessage)).toEqual([...reply, "tool-bash: output-denied", "text: Done."]);
      expect(chat.lastMessage.metadata).toMatchObject({ status: "completed", usage: { output: 20 } });
      expect(lastSent(s.requests[1])).toContain("Once is enough.");

      await chat.sendMessage({ text: "Thanks" });
      expect(s.requests[2].body.messages.filter(({ role }) => role === "user")).toHaveLength(2);
      const stored = await validateUIMessages({ messages: await s.history() });
      expect(stored.map(outline)).toEqual([
        ["text: Go"],
        [...reply, "tool-bash: output-error", "text: Done."],
        ["text: Thanks"],
        ["text: Welcome."],
      ]);
      expect(stored[1].id).toBe(chat.messages[1].id);
    });

    test("a run outlives its connection, and a new page joins it in mid-reply and at an approval", async () => {
      const halves = inTwoHalves("First ", [
        { content: "second" },
        { tool_calls: [{ index: 0, id: "c", function: { name: "bash", arguments: '{"command":"echo hi"}' } }] },
      ]);
      const s = await chatting(deploy, [halves.reply, "Done."]);
      const gone = s.chat();
      void gone.sendMessage({ text: "Go" });
      await eventually(() => outline(gone.lastMessage ?? { parts: [] }).includes("text: First "));
      await gone.stop();
      await gone.sendMessage({ text: "Another" });
      expect(gone.error.message).toContain("already running");

      const second = s.chat(await s.history());
      const resumed = second.resumeStream();
      await eventually(() => outline(second.lastMessage).includes("text: First "));
      halves.open();
      await resumed;
      const third = s.chat(await s.history());
      await third.resumeStream();
      expect(third.messages).toEqual(second.messages.map((message) => expect.objectContaining({ id: message.id })));
      await decide(third, true);
      // The second page answers late, and catches up.
      await decide(second, true);
      for (const chat of [second, third])
        expect(chat.messages.map(outline)).toEqual([
          ["text: Go"],
          ["text: First second", "tool-bash: hi", "text: Done."],
        ]);
      expect((await s.server.request(`${s.path}/chat/any/stream`)).status).toBe(204);
    });

    test("an approval that was asked for before a crash is answered after it", async () => {
      const s = await chatting(deploy, [{ text: "Looking.", toolCalls: [echo("hi")] }, "Done."]);
      const chat = s.chat();
      await chat.sendMessage({ text: "Go" });
      await s.crash();
      await decide(chat, true);
      expect(outline(chat.lastMessage)).toEqual(["text: Looking.", "tool-bash: hi", "text: Done."]);
    });

    test("an abort ends the stream, and a new message takes the place of an approval", async () => {
      const s = await chatting(deploy, [{ text: "Half", hang: true }, { toolCalls: [echo("no")] }, "Fine."]);
      const chat = s.chat();
      const sending = chat.sendMessage({ text: "Go" });
      await eventually(() => outline(chat.lastMessage ?? { parts: [] }).includes("text: Half"));
      await s.abort();
      await sending;
      expect([chat.status, chat.lastMessage.metadata.status]).toEqual(["ready", "aborted"]);
      await chat.sendMessage({ text: "Run it" });
      await chat.sendMessage({ text: "Never mind" });
      expect(outline(chat.lastMessage)).toEqual(["text: Fine."]);
    });

    test("a retry is a notice and a failure an error; regenerating and editing replace the turn", async () => {
      const broken = { raw: frame({ content: "Hal" }) };
      const s = await chatting(deploy, [broken, "One.", { status: 400, error: "No good" }, "Two.", "Three."]);
      const chat = s.chat();
      await chat.sendMessage({ text: "a" });
      expect(outline(chat.lastMessage)).toEqual([
        "text: Hal",
        expect.stringMatching(/notice: Trying again/),
        "text: One.",
      ]);
      await chat.sendMessage({ text: "b" });
      expect(chat.error.message).toContain("No good");
      await chat.regenerate();
      expect((await s.history()).flatMap(outline)).toEqual(["text: a", "text: One.", "text: b", "text: Two."]);
      await chat.sendMessage({ text: "c", messageId: chat.messages[0].id });
      expect((await s.history()).flatMap(outline)).toEqual(["text: c", "text: Three."]);
    });

    test("regenerating and editing keep the turns before, whoever sent them and however they ended", async () => {
      const s = await chatting(deploy, [
        "Briefed.",
        "A.",
        "B.",
        { status: 400, error: "No" },
        "Job.",
        "D.",
        "D2.",
        "E.",
      ]);
      const stored = async () => (await s.history()).flatMap(outline).join().replaceAll("text: ", "");
      await s.server.run(s.id, "briefing");
      const first = s.chat();
      await first.sendMessage({ text: "a" });
      await first.sendMessage({ text: "b", messageId: first.messages[0].id });
      await first.sendMessage({ text: "fails" });
      const chat = s.chat(await s.history());
      await s.server.run(s.id, "job");
      await chat.sendMessage({ text: "d" });
      await chat.regenerate();
      expect(await stored()).toBe("briefing,Briefed.,b,B.,fails,job,Job.,d,D2.");
      await chat.sendMessage({ text: "e", messageId: chat.messages.at(-2).id });
      expect(await stored()).toBe("briefing,Briefed.,b,B.,fails,job,Job.,e,E.");
      expect(s.requests.at(-1).text).not.toContain(chat.messages.at(-2).id);
    });

    test("an edit that is refused, or a regeneration that is sent twice, loses no turn", async () => {
      const s = await chatting(deploy, ["One.", "Two."]);
      await s.server.run(s.id, "a");
      // The page knows the message by an id that the session has not stored.
      const messages = [{ id: "mine", role: "user", parts: [{ type: "text", text: "a" }] }];
      const repeated = { body: { messages, trigger: "regenerate-message" }, headers: { "idempotency-key": "k" } };
      for (const _ of [1, 2])
        expect(await (await s.server.request(`${s.path}/chat`, repeated)).text()).toContain("Two.");
      const chat = s.chat(await s.history());
      await chat.sendMessage({ text: " ", messageId: chat.messages[0].id });
      expect(chat.error.message).toContain("message is empty");
      expect((await s.history()).flatMap(outline)).toEqual(["text: a", "text: Two."]);
    });

    test("the same text with an image is a new message, and an answer that it overtook is refused", async () => {
      const s = await chatting(deploy, [{ toolCalls: [echo("no")] }, "Seen."]);
      const [late, other] = [s.chat(), s.chat()];
      await late.sendMessage({ text: "Look" });
      const files = [{ type: "file", mediaType: "image/png", url: `data:image/png;base64,${PNG}` }];
      await other.sendMessage({ text: "Look", files });
      expect(outline(other.lastMessage)).toEqual(["text: Seen."]);
      await late.addToolApprovalResponse({ id: late.lastMessage.parts.at(-1).approval.id, approved: true });
      expect((await eventually(() => late.error)).message).toContain("Load them again");
    });

    test("an extension's dialogs are calls, and its command ends without a run", async () => {
      const s = await chatting(deploy, [toolCall("read", { path: "quiz" }), "Done."]);
      const chat = s.chat();
      await chat.sendMessage({ text: "/hello" });
      expect(outline(chat.lastMessage)).toEqual(["data-notice: Hello there"]);
      await chat.sendMessage({ text: "Go" });
      await decide(chat, true);
      const { toolCallId, input } = chat.lastMessage.parts.findLast(isToolUIPart);
      expect(input).toMatchObject({ method: "select", options: ["a", "b"] });
      await chat.addToolOutput({ tool: "dialog", toolCallId, output: "b" });
      await chat.sendMessage();
      expect(lastSent(s.requests[1])).toContain("Chose b");
      expect(outline(chat.lastMessage).slice(1)).toEqual(["tool-dialog: Confirmed.", "tool-dialog: b", "text: Done."]);
    });

    test("images and text files reach the model, and what cannot is refused by name", async () => {
      const s = await chatting(deploy, ["Seen."]);
      const file = (filename, url) => ({ type: "file", filename, mediaType: "application/octet-stream", url });
      const refusals = [
        [[file("far.png", `${s.url}/far.png`)], /far.png.*fetches no address/],
        [[file("a.zip", "data:;base64,UEsDBAAA")], /a.zip.*neither text nor an image/],
        [[file("cut", "data:;base64,A")], /cut.*malformed/],
        [[], /message is empty/],
        ["text", /parts/],
      ];
      for (const [parts, cause] of refusals) {
        const response = await s.server.request(`${s.path}/chat`, { body: { messages: [{ role: "user", parts }] } });
        expect([response.status, (await response.json()).error]).toEqual([400, expect.stringMatching(cause)]);
      }
      const csv = Buffer.from("\ufeffcafé,1", "utf16le").toString("base64");
      const files = [file("a.png", `data:image/png;base64,${PNG}`), file("b.csv", `data:text/csv;base64,${csv}`)];
      await s.chat().sendMessage({ text: "Look", files });
      expect(s.requests).toHaveLength(1);
      expect(lastSent(s.requests[0])).toContain('<file name=\\"b.csv\\">\\ncafé,1');
      expect((await s.history())[0].parts[1]).toMatchObject({ type: "file", url: files[0].url });
    });
  });

  describe("AG-UI's chat", () => {
    test("completes a conversation with reasoning, an approval and a denial", async () => {
      const first = { thinking: "Hm.", text: "Looking.", toolCalls: [echo("one"), echo("two")] };
      const s = await chatting(deploy, [first, "Done.", { status: 400, error: "No good" }]);
      const agent = s.agent("Go");
      const answer = (payload) =>
        agent.runAgent({ resume: [{ interruptId: agent.pendingInterrupts[0].id, status: "resolved", payload }] });
      await agent.runAgent({ context: [{ description: "page", value: "Invoices" }] });
      expect(lastSent(s.requests[0])).toContain("Invoices");
      expect(agent.pendingInterrupts).toMatchObject([{ reason: "tool_call", toolCallId: "call_1_0" }]);
      await answer({ approved: true });
      const { result } = await answer({ approved: false, reason: "Enough." });
      expect(result).toMatchObject({ status: "completed", text: "Done." });
      expect(said(agent).filter((line) => line !== "assistant:")).toEqual([
        "user: Go",
        "reasoning: Hm.",
        "assistant: Looking.",
        "tool: one",
        expect.stringMatching(/^tool: .*Enough/),
        "assistant: Done.",
      ]);

      const errors = [];
      agent.addMessage({ id: "u2", role: "user", content: "More" });
      await agent.runAgent({}, { onRunErrorEvent: ({ event }) => void errors.push(event) }).catch(() => {});
      expect(errors).toMatchObject([{ code: "failed", message: expect.stringContaining("No good") }]);
    });

    test("a client that lost its connection gets the rest, and a repeat of a run does not prompt again", async () => {
      const halves = inTwoHalves("First ", "second");
      const s = await chatting(deploy, [halves.reply]);
      const agent = s.agent("Go");
      const running = agent.runAgent({ runId: "r" }).catch(() => {});
      await eventually(() => said(agent).includes("assistant: First"));
      agent.abortRun();
      await running;
      halves.open();
      await s.idle();
      await agent.runAgent({ abortController: new AbortController() });
      const repeat = s.agent("Go");
      await repeat.runAgent({ runId: "r" });
      for (const one of [agent, repeat]) expect(said(one)).toEqual(["user: Go", "assistant: First second"]);
      expect(s.requests).toHaveLength(1);
    });

    test("a reconnection joins a run whose prompt was a template", async () => {
      const s = await chatting(deploy, [{ toolCalls: [echo("hi")] }]);
      const agents = [s.agent("/greet"), s.agent("/greet")];
      for (const agent of agents) await agent.runAgent({ runId: "r" });
      expect(lastSent(s.requests[0])).toContain("Say hi");
      expect(agents[1].pendingInterrupts).toEqual(agents[0].pendingInterrupts);
      expect((await s.server.command(s.id, { type: "get_state" })).data.isStreaming).toBe(true);
    });

    test("the front end's own tool is called, and a file is attached", async () => {
      const s = await chatting(deploy, [toolCall("locate"), "In Oslo."]);
      const source = { type: "data", mimeType: "text/plain", value: btoa("my trip") };
      const agent = s.agent([
        { type: "text", text: "Where?" },
        { type: "document", source },
      ]);
      const tools = [{ name: "locate", description: "Finds the user.", parameters: { type: "object" } }];
      await agent.runAgent({ tools });
      expect(lastSent(s.requests[0])).toContain("my trip");
      agent.addMessage({ id: "t", role: "tool", toolCallId: agent.messages.at(-1).toolCalls[0].id, content: "Oslo" });
      await agent.runAgent({ tools });
      expect(lastSent(s.requests[1])).toContain("Oslo");
      expect(said(agent).slice(2)).toEqual(["tool: Oslo", "assistant: In Oslo."]);
    });
  });
}
