// Gets the answer as checked data. Its type comes from the schema.
import { createAgentSession, SessionManager } from "pinion-agent";

const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
const { output, error } = await session.run("Find the TODO comments.", {
  outputSchema: {
    type: "array",
    items: {
      type: "object",
      properties: { file: { type: "string" }, line: { type: "integer" } },
      required: ["file", "line"],
    },
  },
});
session.dispose();

if (!output) throw new Error(error);
for (const { file, line } of output) console.log(`${file}:${line.toFixed()}`);
