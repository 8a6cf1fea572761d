#!/usr/bin/env node
import { join } from "node:path";
import { createLoader } from "./base/code-cache/load.ts";
import type * as Process from "./cli/process.ts";

const { runCli } = createLoader(join(import.meta.dirname, "command")).entry("process") as typeof Process;
void runCli(process.argv.slice(2));
