#!/usr/bin/env node
import module from "node:module";
import { homedir } from "node:os";

// Node 22 and later can keep compiled code between runs, for modules that load after this call. Node's own choice of
// folder is under /tmp, where another user could plant code.
const cache = `${process.env.XDG_CACHE_HOME || `${homedir()}/.cache`}/pinion/compiled`;
(module as { enableCompileCache?: (folder: string) => void }).enableCompileCache?.(cache);

const { runCli } = await import("./cli/process.ts");
await runCli(process.argv.slice(2));
