import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

export interface Agent {
  name: string;
  node: string;
  script: string;
}

const PEER = "@earendil-works/pi-coding-agent";
const PEER_VERSIONS = "~1.11.0";
const peerFolder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pinion-peer");

/** Pinion, as built in the current folder, and Pi, which is installed outside the project. Both run on one Node. */
export function agents(): { pinion: Agent; pi: Agent } {
  const node = recentNode();
  const installed = join(peerFolder, "node_modules", PEER);
  if (!existsSync(installed)) {
    mkdirSync(peerFolder, { recursive: true });
    const args = ["install", "--prefix", peerFolder, "--ignore-scripts", `${PEER}@${PEER_VERSIONS}`];
    execFileSync("npm", args, { stdio: ["ignore", 2, 2] });
  }
  const { bin, version } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  return {
    pinion: { name: "Pinion", node, script: resolve("dist/cli.js") },
    pi: { name: `Pi ${version}`, node, script: join(installed, bin.pi) },
  };
}

function recentNode(): string {
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  const spare = join(peerFolder, "node/bin/node");
  if (existsSync(spare)) return spare;
  throw new Error(`Pi needs Node 22 or later. Run the benchmark with one, or put one at ${spare}.`);
}
