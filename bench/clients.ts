// How long each client takes to read a reply of 50,000 deltas: `npm run bench:clients [-- LANGUAGE…]`.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PINION_SCRIPT } from "./support/agents.ts";
import { Home } from "./support/home.ts";
import { scriptedServer } from "./support/scripted-server.ts";

const DELTAS = 50_000;
const ROUNDS = 5;

interface Reader {
  /** A shell command that is run once, from the repository's root. */
  build?: string;
  /**
   * It is given a folder and the agent's command. It spawns the agent there, streams one run, and prints the number of
   * text deltas and the milliseconds from the prompt to the result.
   */
  command: string[];
}

const JAVA_CLASSES = ["bench", "classes", "dependency/*"].map((path) => `clients/java/target/${path}`).join(":");

const READERS: Record<string, Reader> = {
  typescript: { command: [process.execPath, "bench/clients/read.mjs"] },
  python: { command: ["env", "PYTHONPATH=clients/python/src", "python3", "bench/clients/read.py"] },
  go: {
    build: "go build -C bench/clients/go -o ../../../node_modules/.cache/read-go",
    command: ["node_modules/.cache/read-go"],
  },
  java: {
    build: `mvn -B -q -f clients/java compile dependency:copy-dependencies -DincludeScope=runtime &&
      javac -cp '${JAVA_CLASSES}' -d clients/java/target/bench bench/clients/Read.java`,
    command: ["java", "-cp", JAVA_CLASSES, "Read"],
  },
};

const run = promisify(execFile);
const wanted = process.argv.slice(2);
const readers = Object.entries(READERS)
  .filter(([language]) => wanted.length === 0 || ["typescript", ...wanted].includes(language))
  .map(([language, reader]) => ({ language, ...reader, times: [] as number[] }));

const deltas = Array.from({ length: DELTAS }, (_, index) => ({ content: `word${index % 100} ` }));
const server = await scriptedServer(() => ({ deltas }));
const home = new Home(server.url);
try {
  for (const { build } of readers) if (build) await run("sh", ["-c", build]);
  // The readers take turns, so that a change in the machine's load falls on all of them.
  for (let round = 0; round < ROUNDS; round++)
    for (const { command, times } of readers) times.push(await time(command));
} finally {
  server.close();
  home.remove();
}

const medians = readers.map(({ times }) => times.sort((a, b) => a - b)[Math.floor(ROUNDS / 2)] as number);
console.log(`${DELTAS} deltas over stdio, the median of ${ROUNDS} runs`);
for (const [index, { language }] of readers.entries()) {
  const [ms, base] = [medians[index], medians[0]] as [number, number];
  console.log(`${language.padEnd(16)}${ms.toFixed(0).padStart(6)} ms  ${(ms / base).toFixed(2)}×`);
}

async function time([program = "", ...args]: string[]): Promise<number> {
  const agent = [process.execPath, PINION_SCRIPT];
  const { stdout } = await run(program, [...args, home.cwd, ...agent], { env: home.env });
  const [count, ms] = stdout.split(" ").map(Number);
  if (count !== DELTAS) throw new Error(`${program} read ${count} deltas of ${DELTAS}.`);
  return ms as number;
}
