// Tier 1: one session, with the user's own settings and keys, and a limit on what it may spend.
import { createAgentSession } from "pinion-agent";

const { session } = await createAgentSession({ tools: ["read", "grep", "find", "ls"] });
try {
  const result = await session.run("What does this project do?", { maxTurns: 20, maxTimeMs: 120_000 });
  console.log(result.status === "completed" ? result.text : `${result.status}: ${result.error}`);
} finally {
  session.dispose();
}
