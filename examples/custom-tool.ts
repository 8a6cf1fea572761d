// Gives the model a function of this program, and nothing else.
import { createAgentSession, defineTool, SessionManager } from "pinion-agent";

const stock: Record<string, number> = { bolt: 120, washer: 0 };

const countStock = defineTool({
  name: "count_stock",
  label: "Count stock",
  description: "Tells how many of a part are in stock.",
  parameters: { type: "object", properties: { part: { type: "string" } }, required: ["part"] },
  execute: async (_id, { part }) => ({ content: [{ type: "text", text: String(stock[part] ?? 0) }], details: {} }),
});

const { session } = await createAgentSession({
  noTools: "builtin",
  customTools: [countStock],
  sessionManager: SessionManager.inMemory(),
});
console.log((await session.run("Do we have bolts?")).text);
session.dispose();
