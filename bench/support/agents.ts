import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

export interface Agent {
  name: string;
  node: string;
  /** Its package's folder. */
  root: string;
  script: string;
}

/** The executable, as built in the current folder. */
export const PINION_SCRIPT = resolve("dist/cli.cjs");

const PEER = "@earendil-works/pi-coding-agent";
const PEER_VERSIONS = "~1.11.0";
const peerFolder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pinion-peer");

/** It runs on the same Node as Pi. */
export function pinion(): Agent {
  return { name: "Pinion", node: recentNode(), root: resolve("."), script: PINION_SCRIPT };
}

/** Installs it outside the project at the first use. */
export function installedPi(): Agent {
  const node = recentNode();
  const root = join(peerFolder, "node_modules", PEER);
  if (!existsSync(root)) {
    mkdirSync(peerFolder, { recursive: true });
    const args = ["install", "--prefix", peerFolder, "--ignore-scripts", `${PEER}@${PEER_VERSIONS}`];
    execFileSync("npm", args, { stdio: ["ignore", 2, 2] });
  }
  const { bin, version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  return { name: `Pi ${version}`, node, root, script: join(root, bin.pi) };
}

function recentNode(): string {
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  const spare = join(peerFolder, "node/bin/node");
  if (existsSync(spare)) return spare;
  throw new Error(`Pi needs Node 22 or later. Run the benchmark with one, or put one at ${spare}.`);
}
