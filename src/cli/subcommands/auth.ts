import { createInterface } from "node:readline";
import { parseArgs } from "node:util";
import { ExitCode, messageOf, UsageError } from "../../base/errors.ts";
import { decodeInput } from "../../base/text/decode.ts";
import { findModelByName, findProvider } from "../../models/model-name.ts";
import { ModelRuntime } from "../../models/model-runtime.ts";
import { note, print, report } from "../../modes/output.ts";
import { readAll } from "../../tools/files.ts";
import type { Flag } from "../flags.ts";
import { flagsOfOptions } from "./subcommand.ts";

const USAGE =
  "Use pinion auth login|logout|check|print-api-key <provider>. A key is typed or piped in, never an argument.";

const OPTIONS = {
  provider: { type: "string" },
  model: { type: "string" },
  json: { type: "boolean" },
  credentials: { type: "boolean" },
  // Pi's ways to ask for what Pinion always does.
  "api-key": { type: "boolean" },
  "no-refresh": { type: "boolean" },
} as const;

interface Request {
  provider?: string;
  model?: string;
  json?: boolean;
  credentials?: boolean;
}

const ACTIONS: Record<string, (request: Request) => Promise<number>> = {
  async login(request) {
    const runtime = await ModelRuntime.create();
    const provider = providerOf(runtime, request);
    await runtime.login(provider, "api_key", { prompt: ({ message }) => readSecret(message) });
    note(`Stored the key of ${provider} in auth.json.`);
    return ExitCode.done;
  },
  async logout(request) {
    const runtime = await ModelRuntime.create();
    const provider = request.provider ?? providerOf(runtime, request);
    const removed = await runtime.logout(provider);
    const { label } = runtime.getProviderAuthStatus(provider);
    const left = label ? ` It still has one from ${label}.` : "";
    note(`${removed ? "Removed the stored key" : "There was no stored key"} of ${provider}.${left}`);
    return ExitCode.done;
  },
  check,
  async "print-api-key"(request) {
    const runtime = await ModelRuntime.create();
    const provider = providerOf(runtime, request);
    const { apiKey } = (await runtime.requireAuth(provider)).auth;
    if (!apiKey) throw new UsageError(`"${provider}" has no key, and needs none.`);
    await print(`${apiKey}\n`);
    return ExitCode.done;
  },
};

export const flagsOf = (): Record<string, Flag> => flagsOfOptions(OPTIONS);

export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parse(args);
  const [name = "", provider = values.provider, ...extra] = positionals;
  const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
  if (!action || extra.length > 0 || !(provider || values.model)) throw new UsageError(USAGE);
  return action({ ...values, provider });
}

function parse(args: string[]): { values: Request; positionals: string[] } {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch {
    // The parser's own message quotes the argument, which may be a key.
    throw new UsageError(`${USAGE} The flags are --${Object.keys(OPTIONS).join(", --")}.`);
  }
}

function providerOf(runtime: ModelRuntime, { provider = "", model }: Request): string {
  return model
    ? findModelByName(runtime, model, provider || undefined).model.provider
    : findProvider(runtime, provider);
}

/** Finds the key, running its command if it has one. The provider is not asked. */
async function check(request: Request): Promise<number> {
  let { provider } = request;
  // What it would mean if the next step failed.
  let failure = { status: "invalid", reason: "invalid_state" };
  try {
    const runtime = await ModelRuntime.create();
    failure = { status: "not_ready", reason: "provider_not_found" };
    provider = providerOf(runtime, request);
    failure = { status: "not_ready", reason: "credentials_not_configured" };
    const { auth } = await runtime.requireAuth(provider);
    const credentials = request.credentials ? auth.apiKey : undefined;
    const result = { status: "ready", provider, authType: "api_key", credentials };
    await print(`${request.json ? JSON.stringify(result) : (credentials ?? "ready")}\n`);
    return ExitCode.done;
  } catch (thrown) {
    const { status, reason } = failure;
    report({ type: "info", message: messageOf(thrown) });
    await print(`${request.json ? JSON.stringify({ status, provider, reason }) : status}\n`);
    return status === "invalid" ? ExitCode.usage : ExitCode.failed;
  }
}

const MAX_BYTES = 64 * 1024;

/** A line typed with no echo, or all that is piped in. */
function readSecret(label: string): Promise<string> {
  return process.stdin.isTTY ? typed(label) : piped();
}

function typed(label: string): Promise<string> {
  // With no output to echo to, the line editor shows nothing.
  const editor = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`${label}: `);
  return new Promise<string>((resolve) => {
    editor.on("line", resolve).on("close", () => resolve(""));
    editor.on("SIGINT", () => {
      editor.close();
      process.kill(process.pid, "SIGINT");
    });
  }).finally(() => {
    editor.close();
    process.stderr.write("\n");
  });
}

async function piped(): Promise<string> {
  const tooLong = (): Error => new UsageError("The input is too long to be a key. Pipe in the key alone.");
  return decodeInput(await readAll(process.stdin, MAX_BYTES, tooLong), "stdin");
}
