// Shows a run as it happens.
import { createAgentSession, SessionManager } from "pinion-agent";

const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
for await (const event of session.run("List the files here, then describe the folder.")) {
  if (event.type === "tool_execution_start") console.log(`[${event.toolName}]`);
  if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta") {
    process.stdout.write(event.assistantMessageEvent.delta);
  }
  if (event.type === "agent_settled") console.log(`\n[${event.result.status} in ${event.result.turns} turns]`);
}
session.dispose();
