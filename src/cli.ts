#!/usr/bin/env node
import module from "node:module";

// Node 22 and later can keep compiled code between runs, for modules that load after this call.
(module as { enableCompileCache?: () => void }).enableCompileCache?.();

const { runCli } = await import("./cli/process.ts");
await runCli(process.argv.slice(2));
