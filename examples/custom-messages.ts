// Keeps messages of the program's own in a conversation, and decides what the model sees of them.
import type { Message } from "pinion-agent/ai";
import { Agent, type AgentMessage } from "pinion-agent/core";

declare module "pinion-agent/core" {
  interface CustomAgentMessages {
    toast: { role: "toast"; text: string; timestamp: number };
    build: { role: "build"; passed: boolean; timestamp: number };
  }
}

function forTheModel(message: AgentMessage): Message[] {
  switch (message.role) {
    case "build":
      return [
        { role: "user", content: `The build ${message.passed ? "passed" : "failed"}.`, timestamp: message.timestamp },
      ];
    case "system":
    case "user":
    case "assistant":
    case "toolResult":
      return [message];
    default:
      return [];
  }
}

const agent = new Agent({ convertToLlm: (messages) => messages.flatMap(forTheModel) });
agent.state.messages = [
  { role: "toast", text: "Saved", timestamp: Date.now() },
  { role: "build", passed: false, timestamp: Date.now() },
];
await agent.prompt("What should I do next?");
console.log(agent.state.messages.map(({ role }) => role).join(" "));
