// Tier 3: the agent is a child process, and one of its tools runs here, in the client.
import { RpcClient } from "pinion-agent/client";

const orders = new Map([["A-17", "shipped"]]);

const client = new RpcClient({
  args: ["--no-session"],
  tools: [
    {
      name: "order_status",
      description: "Tells how far an order has come.",
      parameters: { type: "object", properties: { order: { type: "string" } }, required: ["order"] },
      execute: ({ order }: { order: string }): string => orders.get(order) ?? "There is no such order.",
    },
  ],
});

await client.start();
try {
  const result = await client.run("Where is order A-17?");
  console.log(result.status === "completed" ? result.text : `${result.status}: ${result.error}`);
} finally {
  await client.stop();
}
