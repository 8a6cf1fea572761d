import { expect, test } from "vitest";
import { rpc } from "../rpc/support.ts";
import { toolCall } from "../support/chat-server.ts";
import { scratch } from "../support/scratch.ts";

const REQUEST = "context context_with_system before_provider_headers before_provider_request after_provider_response";
const REPLY = "provider_stream_event message_start message_update message_end";
const MESSAGE = "message_start message_end";
const REPLACED = (reason: string) => `session_shutdown:${reason} session_start:${reason} resources_discover`;

/** Each command, and the events that it causes. */
const STEPS: [type: string, params: object, events: string][] = [
  ["prompt", { message: "/dialog" }, "ui_prompt_start ui_prompt_end"],
  ["prompt", { message: "/server" }, "mcp_servers_change"],
  ["set_session_name", { name: "n" }, "session_info_changed"],
  ["set_thinking_level", { level: "high" }, "thinking_level_select"],
  ["set_model", { provider: "mock", modelId: "heron-2" }, "model_select"],
  ["bash", { command: `echo ${"word ".repeat(100)}` }, "user_bash"],
  ["compact", {}, "session_before_compact session_compact"],
  ["prompt", { message: "/back" }, "session_before_tree session_tree"],
  ["clone", {}, `session_before_fork ${REPLACED("fork")}`],
  ["new_session", {}, `session_before_switch ${REPLACED("new")}`],
  ["compact", {}, "session_compact_failed"],
  ["prompt", { message: "/again" }, REPLACED("reload")],
];
const START = "session_start:startup resources_discover";
const RUN = `input before_agent_start agent_start turn_start ${MESSAGE} ${MESSAGE} ${REQUEST} ${REPLY}
  tool_execution_start tool_call tool_execution_update tool_result tool_execution_end ${MESSAGE} turn_end
  turn_start ${REQUEST} ${REPLY} turn_end agent_end agent_before_settle agent_settled`;
const ORDER = [START, RUN, ...STEPS.map(([, , events]) => events), "session_shutdown:quit"].join(" ").split(/\s+/);

const TRACER = `export default function (pi) {
  for (const name of ${JSON.stringify([...new Set(ORDER.map((event) => event.split(":")[0]))])}) {
    pi.on(name, ({ reason }) => console.log(/^session_(start|shutdown)/.test(name) ? name + ":" + reason : name));
  }
  pi.on("session_before_compact", ({ preparation }) => ({ compaction: { ...preparation, summary: "Short." } }));
  pi.registerTool({
    name: "t", label: "t", description: "t", parameters: { type: "object" },
    execute: async (_id, _args, _signal, update) => (update({ content: [] }), { content: [] }),
  });
  const command = (name, run) => pi.registerCommand(name, { handler: async (_, ctx) => void (await run(ctx)) });
  command("dialog", (ctx) => ctx.ui.confirm("Sure?", "", { timeout: 1 }));
  command("server", () => pi.registerMcpServer("off", { command: "none", enabled: false }));
  command("back", (ctx) => ctx.navigateTree(ctx.sessionManager.getEntries().find((e) => e.message?.role === "toolResult").id));
  command("again", (ctx) => ctx.reload());
}`;

test("every event fires, in the documented order", async () => {
  const files = scratch();
  files.write("tracer.ts", TRACER);
  const agent = await rpc([toolCall("t", {}), "done"], "-e", `${files.cwd}/tracer.ts`);
  await agent.run("go");
  for (const [type, params] of STEPS) await agent.ask(type, params);
  agent.child.stdin.end();
  const { stderr } = await agent.done;
  // A reply streams as any number of events, so only the first of each kind counts.
  const seen = stderr
    .replace(/(?<!after_provider_response\n)provider_stream_event\n/g, "")
    .replace(/(message_update\n)+/g, "$1");
  expect(seen.trim().split("\n")).toEqual(ORDER);
});
