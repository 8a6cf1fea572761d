import { mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../support/home.ts";
import type { Script, ScriptedReply } from "../support/scripted-server.ts";
import { compactedSession, SUMMARY } from "./compacted-session.ts";

export interface Workload {
  about: string;
  unit: "ms" | "MB";
  /** How many times lower than Pi's the figure must be. */
  target: number;
  script: Script;
  /** A file to run in place of the agent's command line. */
  program?: string;
  args: string[];
  /** The arguments of `bare.mjs`. */
  bare: string[];
  /** A command for stdin. The clock then stops at the first output, and otherwise at the exit. */
  request?: object;
  /** What a run must print, and how often. */
  answer: string;
  times?: number;
  bytesOnDisk?: number;
  /** `root` is the agent's package. */
  prepare?(home: Home, root: string | undefined): void;
  reset?(home: Home): void;
}

const DONE = "All done.";
const PRINT = ["-p", "Go."];
const EXTENSIONS = "../.pi/agent/extensions";
const count = (number: number): string => number.toLocaleString("en");
const say = (content: string): ScriptedReply => ({ deltas: [{ content }] });
const words = (length: number): ScriptedReply => ({ deltas: Array(length).fill({ content: "word" }) });
/** The run gets its answer only if the model was sent `text`. */
const expecting =
  (text: string): Script =>
  (_, __, body) =>
    say(body().includes(text) ? DONE : "Something is missing.");

function callOf(name: string, args: object, id: string, pieceLength = 1000): ScriptedReply {
  const pieces = JSON.stringify(args).match(new RegExp(`.{1,${pieceLength}}`, "g")) ?? [];
  const calls = [
    { id, type: "function", function: { name, arguments: "" } },
    ...pieces.map((piece) => ({ function: { arguments: piece } })),
  ];
  return { deltas: calls.map((call) => ({ tool_calls: [{ index: 0, ...call }] })), finish: "tool_calls" };
}

const extension = (number: number): string => `
import { defineTool, type ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const lookUp = defineTool({
  name: "look_up_${number}",
  label: "Look up",
  description: "Finds a word.",
  parameters: Type.Object({ word: Type.String() }),
  execute: async (_id, { word }) => ({ content: [{ type: "text", text: word }], details: {} }),
});
export default (pi: ExtensionAPI): void => pi.registerTool(lookUp);
`;

const HOST_PROGRAM = `
import { createAgentSession, ModelRuntime, SessionManager } from "agent";

const modelRuntime = await ModelRuntime.create();
async function converse() {
  const { session } = await createAgentSession({ modelRuntime, sessionManager: SessionManager.inMemory() });
  await session.prompt("Go.");
  const answer = session.getLastAssistantText();
  session.dispose();
  return answer;
}
console.log((await Promise.all(Array.from({ length: Number(process.argv[2]) }, converse))).join("\\n"));
`;

const oneshot: Workload = {
  about: "`-p` with a short reply, to the exit",
  unit: "ms",
  target: 3.5,
  script: () => say(DONE),
  args: PRINT,
  bare: ["print"],
  answer: DONE,
};

const ready: Workload = {
  ...oneshot,
  about: "from the spawn to the first RPC response",
  args: ["--mode", "rpc"],
  bare: ["rpc"],
  request: { type: "get_state" },
  answer: '"response"',
};

/** `scale` multiplies the work of those that take it. */
export const WORKLOADS: Record<string, (scale: number) => Workload> = {
  ready: () => ready,
  memory: () => ({ ...ready, about: "peak resident memory by then", unit: "MB", target: 1.8 }),
  oneshot: () => oneshot,

  extensions(scale) {
    const sources = Array.from({ length: 10 * scale }, (_, number) => extension(number));
    return {
      ...oneshot,
      about: `the same with ${count(sources.length)} TypeScript extensions`,
      script: expecting(`look_up_${sources.length - 1}`),
      bare: ["extensions", EXTENSIONS],
      bytesOnDisk: sources.join("").length,
      prepare(home) {
        for (const [number, source] of sources.entries()) home.write(`${EXTENSIONS}/${number}.ts`, source);
      },
    };
  },

  stream(scale) {
    const reply = words(50_000 * scale);
    return {
      ...oneshot,
      about: `${count(reply.deltas.length)} deltas, printed as JSON events`,
      target: 4,
      script: () => reply,
      args: [...PRINT, "--mode", "json"],
      bare: ["json"],
      answer: '"text_delta"',
      times: reply.deltas.length,
    };
  },

  "tool-arguments"(scale) {
    const content = 'export const name = "a short line";'
      .padEnd(39)
      .concat("\n")
      .repeat(5000 * scale);
    const call = callOf("write", { path: "large.js", content }, "call_1", 16);
    return {
      ...oneshot,
      about: `a \`write\` of ${count(content.length / 1000)} kB that arrives 16 bytes at a time`,
      script: (turn) => (turn % 2 === 0 ? call : say(DONE)),
    };
  },

  turns(scale) {
    const turns = 300 * scale;
    const read = (turn: number): ScriptedReply => callOf("read", { path: "notes.txt" }, `call_${turn}`);
    return {
      ...oneshot,
      about: `${count(turns)} turns that each read a 2 kB file`,
      script: (turn) => ((turn + 1) % (turns + 1) === 0 ? say(DONE) : read(turn)),
      prepare: (home) => home.write("notes.txt", "One line of a file that is read often.\n".repeat(52)),
    };
  },

  resume(scale) {
    let size = 0;
    return {
      ...oneshot,
      about: `one prompt in a compacted session of ${count(50 * scale)} MB`,
      target: 3,
      script: expecting(SUMMARY),
      args: [...PRINT, "--session", "./long.jsonl"],
      bare: ["resume", "long.jsonl"],
      bytesOnDisk: 50e6 * scale,
      prepare(home) {
        size = compactedSession(join(home.cwd, "long.jsonl"), home.cwd, 50e6 * scale);
      },
      reset: (home) => truncateSync(join(home.cwd, "long.jsonl"), size),
    };
  },

  sessions(scale) {
    const [sessions, reply] = [200 * scale, words(200)];
    return {
      about: `${count(sessions)} SDK sessions at once, each with a reply of 200 deltas`,
      unit: "ms",
      target: 4,
      script: () => reply,
      program: "host.mjs",
      args: [String(sessions)],
      bare: ["sessions", String(sessions)],
      answer: "word".repeat(200),
      times: sessions,
      prepare(home, root) {
        home.write("host.mjs", HOST_PROGRAM);
        mkdirSync(join(home.cwd, "node_modules"));
        if (root) symlinkSync(root, join(home.cwd, "node_modules/agent"));
      },
    };
  },
};
