// `pinion undo` and `pinion diff`. They read a session's store, and need no model, key or extension.
import { existsSync } from "node:fs";
import { ExitCode, PinionError, UsageError } from "../../base/errors.ts";
import { toJson } from "../../base/json/json.ts";
import { counted, quoted } from "../../base/text/format.ts";
import type { FileChange } from "../../changes/types.ts";
import { findSession, sessionsOf } from "../../history/locations.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { print, report } from "../../modes/output.ts";
import { ChangeTracking } from "../../session/run/change-tracking.ts";
import { appendToHistory } from "../../session/transcript.ts";
import { parseArguments } from "../arguments.ts";
import { FLAG_GROUPS, type Flag, type Flags } from "../flags.ts";
import { COUNT, readNumber } from "../numbers.ts";
import { sessionDirFor } from "../start-runtime.ts";

export type ChangeVerb = "undo" | "diff";
type OwnFlags = Flags & {
  since?: string;
  attempt?: string;
  "put-back"?: string;
  json?: true;
  "dry-run"?: true;
  force?: true;
};

const SHARED_FLAGS: Record<string, Flag> = {
  session: { value: "path|id", doc: "Use this session, not the folder's latest" },
  since: { value: "run", doc: "Cover this run and every later one; the start of its id is enough" },
  json: { doc: "Print the result as JSON" },
  mode: { value: "mode", choices: ["text", "json"], doc: "With json, the same as --json" },
  "session-dir": FLAG_GROUPS.Session["session-dir"],
  approve: FLAG_GROUPS.Context.approve,
};
const DIFF_FLAGS: Record<string, Flag> = {
  ...SHARED_FLAGS,
  attempt: { value: "n", doc: "Show what this failed attempt of the run had changed" },
  "put-back": { value: "n", doc: "Show what the protected files held when they were put back for the nth time" },
};
const UNDO_FLAGS: Record<string, Flag> = {
  ...SHARED_FLAGS,
  "dry-run": { doc: "List what would be put back, and change nothing" },
  force: { doc: "Overwrite what has changed since" },
};
const NOTHING_RECORDED = "The session has recorded no changes: its runs made none, or ran with --no-undo.";
const UNDO_ACTIONS = { added: "restore", modified: "revert", deleted: "delete" } as const;

export const flagsOf = (verb: ChangeVerb): Record<string, Flag> => (verb === "undo" ? UNDO_FLAGS : DIFF_FLAGS);

export async function run(verb: ChangeVerb, argv: string[]): Promise<number> {
  const flags = readFlags(verb, argv);
  const history = openSession(flags);
  // A run in progress is still writing both the files and their record.
  history.claim();
  const changes = new ChangeTracking(
    { cwd: history.getCwd(), history, jobs: { isAnyRunning: () => false } },
    { addWithoutReply: (note) => void appendToHistory(history, note) },
    {},
  );
  try {
    history.catchUp();
    await (verb === "undo" ? undo : diff)(changes, { ...flags, ...(flags.mode === "json" && { json: true }) });
    return ExitCode.done;
  } finally {
    await changes.close();
    history.close();
  }
}

function readFlags(verb: ChangeVerb, argv: string[]): OwnFlags {
  const own = flagsOf(verb);
  const { flags, messages, files } = parseArguments(argv, {}, own);
  if (messages.length + files.length > 0)
    throw new UsageError(
      `"pinion ${verb}" takes only flags, such as --since <run>. For a prompt that begins with "${verb}", use -p.`,
    );
  const unfit = Object.keys(flags).find((name) => !(name in own));
  if (unfit) throw new UsageError(`--${unfit} cannot be used with "pinion ${verb}".`);
  return flags;
}

function openSession(flags: Flags): SessionManager {
  const cwd = process.cwd();
  const dir = sessionDirFor(flags, cwd);
  const [found] = flags.session === undefined ? sessionsOf(cwd, dir) : [findSession(flags.session, cwd, dir)];
  if (!found) throw new UsageError(`No session has run in ${cwd}. Name one with --session, or a folder with --cwd.`);
  const history = SessionManager.open(found.path, dir, "cwd" in found ? found.cwd : cwd);
  if (!existsSync(history.getCwd())) throw new UsageError(`The session's folder ${history.getCwd()} does not exist.`);
  return history;
}

async function diff(changes: ChangeTracking, flags: OwnFlags): Promise<void> {
  const { since, json } = flags;
  const [attempt, putBack] = [readNumber(flags, "attempt", COUNT), readNumber(flags, "put-back", COUNT)];
  const result = await changes.diff({ since, attempt, putBack });
  await print(json ? `${toJson(result)}\n` : result.patch);
  if (result.runIds.length === 0) report({ type: "info", message: NOTHING_RECORDED });
  if (result.partial) report({ type: "warning", message: `The patch may lack some changes: ${result.partial}.` });
}

async function undo(changes: ChangeTracking, { since, json, force, "dry-run": dryRun }: OwnFlags): Promise<void> {
  const result = await changes.undo({ since, force, dryRun });
  if (result.runIds.length === 0) throw new PinionError(`Nothing was undone. ${NOTHING_RECORDED}`);
  await print(json ? `${toJson(result)}\n` : result.changes.map(lineOf).join(""));
  for (const message of result.warnings) report({ type: "warning", message });
  const summary = `${dryRun ? "Would put" : "Put"} back ${counted(result.changes.length, "file")}.`;
  if (!json) report({ type: "info", message: summary });
}

/** A name with a line break or an escape sequence in it is quoted, so that it cannot pass for anything else. */
function lineOf({ kind, path }: FileChange): string {
  const name = /[\p{Cc}"]/u.test(path) ? quoted(path, /\p{Cc}/gu) : path;
  return `${UNDO_ACTIONS[kind].padEnd(7)} ${name}\n`;
}
