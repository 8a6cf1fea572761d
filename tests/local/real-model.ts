import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import type { Message } from "../../src/ai/types/messages.ts";
import { emptyUsage } from "../../src/ai/types/usage.ts";
import { listen } from "./hub-server.ts";

/** Filled by .ci/local-model. It is laid out as an agent folder, with the engine in `pinion/`. */
export const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pinion-tests");
export const weights = join(cache, "smollm2-135m.gguf");
export const llamaServer = join(cache, "llama/bin/llama-server");

const install = "bash .ci/local-model";
export const needsModel = {
  what: "a test model",
  present: [weights, join(cache, "pinion")].every(existsSync),
  install,
};
export const needsServer = {
  what: "llama-server and a test model",
  present: [weights, llamaServer].every(existsSync),
  install,
};

export const user = (content: string): Message => ({ role: "user", content, timestamp: 0 });

/** The test model was not trained to call tools, but it follows a pattern that earlier turns have set. */
export function workedExamples(): Message[] {
  const from = {
    role: "assistant",
    api: "example",
    provider: "example",
    model: "example",
    usage: emptyUsage(),
    timestamp: 0,
  } as const;
  return Object.entries({ "fruit.txt": "apple", "city.txt": "Paris", "color.txt": "green" }).flatMap(
    ([path, text], at): Message[] => [
      user(`Read ${path}`),
      {
        ...from,
        stopReason: "toolUse",
        content: [{ type: "toolCall", id: `call_${at}`, name: "read", arguments: { path } }],
      },
      {
        role: "toolResult",
        toolCallId: `call_${at}`,
        toolName: "read",
        content: [{ type: "text", text }],
        isError: false,
        timestamp: 0,
      },
      { ...from, stopReason: "stop", content: [{ type: "text", text: `It says ${text}.` }] },
    ],
  );
}

/** Starts llama-server for one test, and returns its origin. */
export async function startServer(...more: string[]) {
  const { server: placeholder, url } = await listen(() => {});
  await once(placeholder.close(), "close");
  const template = ["--jinja", "--chat-template-file", join(import.meta.dirname, "tool-calls.jinja")];
  const flags = [
    "-m",
    weights,
    "--port",
    new URL(url).port,
    "--threads",
    "1",
    "--parallel",
    "1",
    "--temp",
    "0",
    ...template,
  ];
  const server = spawn(llamaServer, [...flags, ...more], { stdio: "ignore" });
  onTestFinished(() => void server.kill("SIGKILL"));
  await vi.waitFor(async () => expect((await fetch(`${url}/health`)).status).toBe(200), {
    timeout: 60_000,
    interval: 100,
  });
  return url;
}
