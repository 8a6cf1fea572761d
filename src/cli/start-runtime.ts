import { existsSync } from "node:fs";
import { throwErrors } from "../base/diagnostic.ts";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json/json.ts";
import { parseJsonc } from "../base/json/jsonc.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import { readJsonFile } from "../config/json-file.ts";
import { getAgentDir, resolvePath } from "../config/paths.ts";
import { findSession, getDefaultSessionDir, SessionManager } from "../history/session-manager.ts";
import { findModelByName } from "../models/model-name.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import { createAgentSessionFromServices, sessionDirOf } from "../sdk/create-session.ts";
import { readChoices } from "../sdk/saved-choices.ts";
import { sandboxFor } from "../sdk/session-choices.ts";
import {
  type AgentSessionRuntime,
  type CreateAgentSessionRuntimeFactory,
  createAgentSessionRuntime,
} from "../sdk/session-runtime.ts";
import type { SessionOptions } from "../session/parts.ts";
import type { RunLimits } from "../session/run/limits.ts";
import type { Arguments } from "./arguments.ts";
import type { Flags } from "./flags.ts";
import { addressOf, chooseModels, snapshotProvider, withSavedAddress } from "./model-flags.ts";
import { DOLLARS, integer, milliseconds, type NumberRule, readNumber } from "./numbers.ts";
import { readIfPipe } from "./prompt-input.ts";
import { sandboxOf } from "./sandbox-flags.ts";
import { type ServiceSource, settingsFor } from "./services.ts";

/** The runtime that the flags describe, made with the same factories as a program's. */
export async function startRuntime(args: Arguments, source: ServiceSource): Promise<AgentSessionRuntime> {
  const { flags } = args;
  const here = args.worktree?.cwd ?? process.cwd();
  const agentDir = getAgentDir();
  const factory = await sessionFactory(args, source);
  const sessionManager = openSession(flags, here, sessionDirFor(flags, here));
  const runtime = await createAgentSessionRuntime(factory, { cwd: sessionManager.getCwd(), agentDir, sessionManager });
  if (flags.name !== undefined) runtime.session.setSessionName(flags.name);
  return runtime;
}

/** Where the sessions of `cwd` are kept, unless that is the usual place. */
export function sessionDirFor(flags: Flags, cwd: string): string | undefined {
  const agentDir = getAgentDir();
  const dir = flags["session-dir"]
    ? resolvePath(flags["session-dir"], process.cwd())
    : sessionDirOf({ cwd, agentDir, settingsManager: settingsFor(flags, cwd, agentDir) });
  return dir === getDefaultSessionDir(cwd) ? undefined : dir;
}

/** Applies the flags to the first session, and to each that follows it. A server creates them its own way. */
export async function sessionFactory(
  { flags, extensionFlags, worktree }: Arguments,
  source: Pick<ServiceSource, "take">,
  createHosted?: typeof createAgentSessionFromServices,
): Promise<CreateAgentSessionRuntimeFactory> {
  const runDefaults = await limitsOf(flags);
  const tracing =
    (flags.otel || flags["otel-content"]) && (await import("./otel.ts")).tracingOptions(flags, !!createHosted);
  /** The sessions of a process share its providers, and a saved address is for its own session alone. */
  let redirected: { modelRuntime: ModelRuntime; provider: string } | undefined;
  const create: CreateAgentSessionRuntimeFactory = async (request) => {
    const { cwd, sessionManager, sessionStartEvent, apiKeys, choiceStore, keepsProvider } = request;
    const services = await source.take(cwd);
    const { modelRuntime, settingsManager, resourceLoader } = services;
    // A model's name may be unknown only because the extension that has it failed to load.
    throwErrors(services.diagnostics);
    for (const [name, value] of extensionFlags ?? [])
      resourceLoader.getExtensions().runtime.flagValues.set(name, value);
    // A server's sessions run side by side, so none can have an address of its own.
    const saved = createHosted ? {} : readChoices(services.agentDir, sessionManager);
    const modelFlags = withSavedAddress(flags, saved.address, sessionManager, modelRuntime);
    if (saved.address && modelFlags !== flags) redirected = { modelRuntime, provider: saved.address.provider };
    const { diagnostics, ...choice } = await chooseModels(modelFlags, modelRuntime, settingsManager);
    services.diagnostics.push(...diagnostics);
    const created = await (createHosted ?? createAgentSessionFromServices)({
      services,
      sessionManager,
      sessionStartEvent,
      apiKeys,
      choiceStore,
      keepsProvider,
      runDefaults,
      ...tracing,
      ...choice,
      fallbackModels: flags["fallback-model"]?.map((name) => findModelByName(modelRuntime, name)),
      address: addressOf(modelFlags, choice.model),
      sandbox: sandboxOf(flags, sandboxFor(undefined, saved, settingsManager)),
      ...sessionLimitsOf(flags),
      ownWorktree: worktree,
      keepJobs: flags["keep-jobs"],
      tools: flags.tools,
      ask: flags.ask,
      permissions: { allow: flags.allow, deny: flags.deny },
      excludeTools: flags["exclude-tools"],
      noTools: flags["no-tools"] ? "all" : flags["no-builtin-tools"] && "builtin",
    });
    return { ...created, services, diagnostics: services.diagnostics };
  };
  const endRedirection = (): void => {
    redirected?.modelRuntime.unregisterProvider(redirected.provider);
    redirected = undefined;
  };
  return async (request) => {
    const before = redirected;
    const restore = before && snapshotProvider(before.modelRuntime, before.provider);
    endRedirection();
    try {
      return await create(request);
    } catch (thrown) {
      // The current session goes on, at the address that it had.
      endRedirection();
      restore?.();
      redirected = before;
      throw thrown;
    }
  };
}

/** The history that the session flags ask for. `sessionDir` is absent where each folder has its own. */
function openSession(flags: Flags, cwd: string, sessionDir: string | undefined): SessionManager {
  const id = flags["session-id"];
  const earlier = findEarlier(flags, cwd, sessionDir);
  if (flags["no-session"]) {
    const header = earlier?.getHeader();
    if (!earlier || !header) return SessionManager.inMemory(cwd, { id });
    return SessionManager.inMemory(earlier.getCwd(), { id }, [header, ...earlier.getEntries()]).madeFrom(earlier);
  }
  if (flags.fork === undefined) return earlier ?? SessionManager.create(cwd, sessionDir, { id });
  if (earlier)
    throw new UsageError(`A session with the id "${id}" exists already. Give the fork another --session-id.`);
  return SessionManager.forkFrom(findSession(flags.fork, process.cwd(), sessionDir).path, cwd, sessionDir, { id });
}

function findEarlier(flags: Flags, cwd: string, sessionDir: string | undefined): SessionManager | undefined {
  if (flags.continue) return SessionManager.continueRecent(cwd, sessionDir);
  if (flags.session !== undefined) {
    const found = findSession(flags.session, cwd, sessionDir);
    const isPath = /[/\\]|\.jsonl$/i.test(flags.session);
    if (found.local || isPath) return SessionManager.open(found.path, sessionDir, found.cwd);
    const there = existsSync(found.cwd) ? `, or --session ${found.path} to go on there` : "";
    throw new UsageError(`That session belongs to ${found.cwd}. Use --fork to go on with it here${there}.`);
  }
  const id = flags["session-id"];
  const path = id && SessionManager.findById(cwd, id, sessionDir);
  return path ? SessionManager.open(path, sessionDir, cwd) : undefined;
}

const accepts = (value: number): boolean => value > 0 && value <= MAX_TIMER_MS;
const TURNS: NumberRule = { takes: "a whole number above 0", parse: integer, accepts };
const ROUNDS: NumberRule = { takes: "a whole number from 0", parse: integer, accepts: Number.isSafeInteger };
const TIME: NumberRule = {
  takes: "a time above 0 and under 24 days, such as 90s, 5m or 1h30m",
  parse: milliseconds,
  accepts,
};

/** The limits, the checks and the output schema that the flags set for every run. */
export async function limitsOf(flags: Flags): Promise<RunLimits> {
  const schemaFile = flags["output-schema"];
  // An unset shell variable must not count as a check that passes.
  for (const name of ["verify", "protect"] as const)
    if (flags[name]?.some((value) => !value.trim())) throw new UsageError(`--${name} is empty. Give it a value.`);
  return {
    verify: flags.verify,
    verifyRounds: readNumber(flags, "verify-rounds", ROUNDS),
    protect: flags.protect,
    attempts: readNumber(flags, "attempts", TURNS),
    attemptModels: flags["attempt-models"],
    revertOnFailure: flags["revert-on-failure"],
    maxTurns: readNumber(flags, "max-turns", TURNS),
    maxCost: readNumber(flags, "max-cost", DOLLARS),
    maxTimeMs: readNumber(flags, "max-time", TIME),
    outputSchema: schemaFile === undefined ? undefined : await readSchema(resolvePath(schemaFile, ".")),
  };
}

/** The session's options `budget` and `undo`. What Pinion itself writes is no run's change. */
function sessionLimitsOf(flags: Flags): Pick<SessionOptions, "budget" | "undo"> {
  const exclude = flags.patch ? [resolvePath(flags.patch, ".")] : [];
  return { budget: readNumber(flags, "budget", DOLLARS), undo: !flags["no-undo"] && { exclude } };
}

async function readSchema(path: string): Promise<object | boolean> {
  if (!existsSync(path))
    throw new UsageError(`There is no file ${path}. --output-schema takes the path of a JSON Schema.`);
  const piped = await readIfPipe(path);
  const schema = piped === path ? readJsonFile(path) : parseJsonc(piped, path);
  if (!isRecord(schema) && typeof schema !== "boolean")
    throw new UsageError(`${path} must hold a JSON Schema, between { and }.`);
  const { assertValidSchema } = await import("../base/json/check-schema.ts");
  assertValidSchema(schema, path);
  return schema;
}
