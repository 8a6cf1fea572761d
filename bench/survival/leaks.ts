import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Home } from "../support/home.ts";
import { loadSdk } from "./sdk.ts";

const EXTENSION = `export default function (pi) {
  const ballast = new Array(10_000).fill(0);
  pi.on("tool_call", () => void ballast.length);
  pi.events.on("ping", () => ballast.length);
  pi.registerCommand("count", { handler: async () => ballast.length });
}`;

export interface Holdings {
  heapBytes: number;
  descriptors: number;
  children: number;
  /** Timers, sockets and the like. */
  handles: number;
  /** On `process`. */
  listeners: number;
  /** Disposed sessions that something still refers to. */
  sessions: number;
}

/**
 * Creates, prompts and disposes `count` sessions, and gives what the process holds at the start, at the middle and at
 * the end. One in ten loads an extension, and one in twenty runs the shell and saves a setting.
 */
export async function cycleSessions(count: number): Promise<Record<"start" | "middle" | "end", Holdings>> {
  const { createAgentSession, createScriptedModel, ModelRuntime, SessionManager } = await loadSdk();
  const home = new Home("unused");
  const agentDir = join(home.env.HOME, ".pi/agent");
  const extendedDir = join(home.env.HOME, "extended");
  mkdirSync(join(extendedDir, "extensions"), { recursive: true });
  writeFileSync(join(extendedDir, "extensions/ballast.ts"), EXTENSION);
  const disposed = new Set<WeakRef<object>>();

  async function cycle(index: number): Promise<void> {
    const [hasExtension, hasShell] = [index % 10 === 0, index % 20 === 0];
    const shell = { toolCalls: [{ name: "bash", arguments: { command: "echo hello" } }] };
    const { model, stream } = createScriptedModel(hasShell ? [shell, "Done."] : ["Done."]);
    const modelRuntime = new ModelRuntime({ modelsPath: null });
    modelRuntime.registerProvider(model.provider, { models: [model], streamSimple: stream });
    const { session, extensionsResult } = await createAgentSession({
      cwd: home.cwd,
      agentDir: hasExtension ? extendedDir : agentDir,
      sessionManager: SessionManager.create(home.cwd, join(home.env.HOME, "sessions")),
      model,
      modelRuntime,
    });
    await session.prompt("Go.");
    const usedShell = session.messages.some((message) => message.role === "toolResult" && !message.isError);
    const usedExtension = extensionsResult.extensions.some(({ path }) => path.endsWith("ballast.ts"));
    if (session.getLastAssistantText() !== "Done." || usedShell !== hasShell || usedExtension !== hasExtension) {
      throw new Error(`Session ${index} did not do its work.`);
    }
    if (hasShell) session.settingsManager.setDefaultModel(`model-${index}`);
    await session.settingsManager.flush();
    await session[Symbol.asyncDispose]();
    rmSync(session.sessionFile as string);
    disposed.add(new WeakRef(session));
  }

  async function holdings(): Promise<Holdings> {
    if (!globalThis.gc) throw new Error("Run Node with --expose-gc.");
    for (let round = 0; round < 3; round++) {
      await sleep(50);
      globalThis.gc();
      for (const session of disposed) if (!session.deref()) disposed.delete(session);
    }
    const { heapUsed, external } = process.memoryUsage();
    return {
      heapBytes: heapUsed + external,
      descriptors: readdirSync("/dev/fd").length,
      children: childCount(),
      handles: process.getActiveResourcesInfo().length,
      listeners: process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0),
      sessions: disposed.size,
    };
  }

  async function after(cycles: number): Promise<Holdings> {
    for (let index = 0; index < cycles; index++) await cycle(index);
    return holdings();
  }

  try {
    const { listeners } = await holdings();
    // The first sessions load code, and open what Node keeps open for good.
    return { start: { ...(await after(21)), listeners }, middle: await after(count / 2), end: await after(count / 2) };
  } finally {
    home.remove();
  }
}

function childCount(): number {
  return readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").split(" ").length - 1;
}

/** Compiled code grows the heap for a while, whatever the number of sessions. */
const HEAP_SLACK_BYTES = 1024 * 1024;

export function auditHoldings({ start, middle, end }: Record<"start" | "middle" | "end", Holdings>): string[] {
  const counts = ["descriptors", "children", "handles", "listeners", "sessions"] as const;
  const grown = counts.filter((name) => end[name] > start[name]);
  const faults = grown.map((name) => `${name} grew from ${start[name]} to ${end[name]}`);
  const bytes = end.heapBytes - middle.heapBytes;
  return bytes > HEAP_SLACK_BYTES ? [...faults, `the heap grew by ${bytes} bytes in the second half`] : faults;
}
