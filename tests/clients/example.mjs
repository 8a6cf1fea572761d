// Runs a client's example as a user would, with `pinion` on the PATH and a mock in place of every model.
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { mockModel } from "./stage/model.mjs";
import { BIN, makeHome } from "./stage/set.mjs";
import { check } from "./stage/values.mjs";

const ANSWER = "21 doubled is 42.";

const model = await mockModel([{ call: "double", args: { n: 21 } }, ANSWER]);
const { env } = makeHome(model.url, "sonnet");
// Only the agent gets the scratch home: the example's own toolchain needs the real one.
const settings = Object.entries(env).map(([name, value]) => `${name}="${value}"`);
const launcher = `#!/bin/sh\nexec env -i PATH="$PATH" ${settings.join(" ")} "${process.execPath}" "${BIN}" "$@"\n`;
writeFileSync(join(env.HOME, "pinion"), launcher, { mode: 0o755 });

const [program, ...args] = process.argv.slice(2);
const PATH = env.HOME + delimiter + process.env.PATH;
const { stdout } = await promisify(execFile)(program, args, { env: { ...process.env, PATH } });
check(model.requests[1]?.messages.at(-1).content, "42");
check(stdout, { $contains: ANSWER });
process.stdout.write(stdout, () => process.exit(0));
