// npm run bench:terminal -- [--runs N] [--only NAME,NAME]
// Runs each workload on Pinion and on Pi in turn, prints the medians, and exits 1 when a target is missed.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type Agent, installedPi, pinion } from "./support/agents.ts";
import { Home, MODEL } from "./support/home.ts";
import { Screen } from "./support/screen.ts";
import { scriptedServer } from "./support/scripted-server.ts";
import { median } from "./support/workloads.ts";

interface Workload {
  about: string;
  /** How many times lower than Pi's the figure must be. */
  target?: number;
  args?: (home: Home) => string[];
  measure(screen: Screen, startedAt: number): Promise<number>;
}

const LAST_WORDS = "That is everything.";
/** Lets the work of starting, or of the last frame, die down. */
const SETTLE_MS = 1000;

const section = (number: number): string[] => [
  `## Step ${number}`,
  "",
  `The **parser** reads \`input${number}\` one line at a time, and keeps only what the next line may still change.`,
  "",
  ...["first", "second", "third"].map((word) => `- The ${word} case has *emphasis* and a [link](https://example.com).`),
  "",
  "```ts",
  `export function step${number}(lines: string[]): number {`,
  ...Array.from({ length: 6 }, (_, index) => `  const part${index} = lines[${index}]?.length ?? 0; // in characters`),
  "  return part0 + part5;",
  "}",
  "```",
  "",
];
const answer = [...Array.from({ length: 100 }, (_, index) => section(index)).flat(), LAST_WORDS];

async function settled(screen: Screen, sign: string): Promise<void> {
  await screen.shows(sign);
  await sleep(SETTLE_MS);
}

function echoAfter(messages: number): Workload {
  return {
    about: `key echo after ${messages} message${messages === 1 ? "" : "s"}`,
    args: (home) => ["--session", home.session(messages, LAST_WORDS)],
    async measure(screen: Screen): Promise<number> {
      await settled(screen, LAST_WORDS);
      const delays: number[] = [];
      for (let count = 1; count <= 15; count++) {
        const pressedAt = performance.now();
        screen.type("§");
        await screen.shows("§".repeat(count));
        delays.push(performance.now() - pressedAt);
        await sleep(50);
      }
      return median(delays);
    },
  };
}

const workloads: Record<string, Workload> = {
  start: {
    about: "start to an echoed key",
    target: 3,
    async measure(screen: Screen, startedAt: number): Promise<number> {
      await screen.takesKeys();
      screen.type("§");
      await screen.shows("§");
      return performance.now() - startedAt;
    },
  },
  stream: {
    about: "CPU while 2,000 lines stream",
    target: 2,
    async measure(screen: Screen): Promise<number> {
      await settled(screen, MODEL.id);
      const before = screen.cpuMs();
      screen.type("Explain it.\r");
      await settled(screen, LAST_WORDS);
      return screen.cpuMs() - before;
    },
  },
  "echo-short": echoAfter(1),
  "echo-long": echoAfter(5000),
  idle: {
    about: "CPU in 3 idle seconds",
    async measure(screen: Screen): Promise<number> {
      await settled(screen, MODEL.id);
      const before = screen.cpuMs();
      await sleep(3000);
      return screen.cpuMs() - before;
    },
  },
};

async function once(workload: Workload, agent: Agent, home: Home): Promise<number> {
  const args = workload.args?.(home);
  const startedAt = performance.now();
  const screen = new Screen(agent, home, args);
  return workload.measure(screen, startedAt).finally(() => screen.close());
}

const { values } = parseArgs({ options: { runs: { type: "string", default: "5" }, only: { type: "string" } } });
const names = values.only?.split(",") ?? Object.keys(workloads);
const [own, pi] = [pinion(), installedPi()];
const server = await scriptedServer(() => ({ deltas: answer.map((line) => ({ content: `${line}\n` })), gapMs: 2 }));
const [ourHome, theirHome] = [new Home(server.url), new Home(server.url)];
try {
  // The first start fills each agent's caches.
  for (const [agent, home] of [
    [own, ourHome],
    [pi, theirHome],
  ] as const) {
    const screen = new Screen(agent, home);
    await settled(screen, MODEL.id).finally(() => screen.close());
  }
  for (const name of names) {
    const workload = workloads[name];
    if (!workload) throw new Error(`No workload "${name}". There are: ${Object.keys(workloads).join(", ")}.`);
    const [ours, theirs]: [number[], number[]] = [[], []];
    for (let run = 0; run < Number(values.runs); run++) {
      ours.push(await once(workload, own, ourHome));
      theirs.push(await once(workload, pi, theirHome));
    }
    const ratio = median(theirs) / median(ours);
    const cell = (agent: Agent, figures: number[]): string =>
      `${agent.name} ${median(figures).toFixed(1).padStart(7)} ms`;
    const verdict = workload.target ? `${ratio.toFixed(1)}× lower (target ${workload.target}×)` : "";
    console.log([workload.about.padEnd(30), cell(own, ours), cell(pi, theirs), verdict].join("   "));
    if (workload.target && !(ratio >= workload.target)) process.exitCode = 1;
  }
} finally {
  server.close();
  ourHome.remove();
  theirHome.remove();
}
