#!/usr/bin/env node
import { enableCodeCaches } from "./cli/code-cache/load.ts";

enableCodeCaches();
const { runCli } = await import("./cli/process.ts");
await runCli(process.argv.slice(2));
