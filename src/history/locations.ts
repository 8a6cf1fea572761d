// Where session files are, and which one a user means. Only headers are read.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf, orElse, UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/text/suggest.ts";
import { getAgentDir, resolvePath } from "../config/paths.ts";
import type { SessionHeader } from "./entries.ts";
import { readHeader } from "./session-file.ts";

const MAX_CANDIDATES = 10;
const MAX_NAME_LENGTH = 255;
const KEPT_CHARACTERS = 50;
/** The name that a session's file is given: its time of creation, then its id. */
const GIVEN_NAME = /^\d{4}-\d\d-\d\dT[\d-]+Z_/;

export interface FoundSession {
  path: string;
  /** The folder that the session works in. */
  cwd: string;
  /** Whether that is the caller's folder. */
  local: boolean;
}

interface SessionLocation {
  path: string;
  header: SessionHeader;
}

interface SessionPlace {
  /** Its files, newest first. */
  paths(isWanted?: (name: string) => boolean): string[];
  owns(header: SessionHeader): boolean;
}

export function getDefaultSessionDir(cwd: string, agentDir: string = getAgentDir()): string {
  const name = resolve(cwd)
    .replace(/^[/\\]/, "")
    .replace(/[/\\:]/g, "-");
  return resolve(agentDir, "sessions", `--${fitsInName(`--${name}--`) ? name : shortened(name)}--`);
}

/** Linux counts a name's bytes, and the others its UTF-16 units. */
function fitsInName(name: string): boolean {
  return (process.platform === "linux" ? Buffer.byteLength(name) : name.length) <= MAX_NAME_LENGTH;
}

/** The end, which a person knows the folder by, and a hash of the whole. */
function shortened(name: string): string {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(name).digest("hex");
  return `${[...name].slice(-KEPT_CHARACTERS).join("")}-${hash.slice(0, 16)}`;
}

function pathsIn(dir: string, suffix: string, isWanted: (name: string) => boolean = () => true): string[] {
  try {
    return readdirSync(dir).flatMap((name) => (name.endsWith(suffix) && isWanted(name) ? resolve(dir, name) : []));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw new UsageError(`Cannot list the sessions in ${dir}: ${messageOf(error)}`, { cause: error });
  }
}

function* withHeaders(paths: string[]): Generator<SessionLocation> {
  for (const path of paths) {
    const header = readHeader(path);
    if (header) yield { path, header };
  }
}

function newestFirst(paths: string[]): string[] {
  // A broken link must not hide the sessions beside it.
  return paths
    .map((path) => ({ path, time: orElse(() => statSync(path).mtimeMs, 0) }))
    .sort((a, b) => b.time - a.time || (a.path < b.path ? 1 : -1))
    .map(({ path }) => path);
}

function belongsTo(header: SessionHeader, cwd: string): boolean {
  if (!header.cwd || header.cwd === cwd || resolve(header.cwd) === resolve(cwd)) return true;
  return existsSync(header.cwd) && existsSync(cwd) && realpathSync(header.cwd) === realpathSync(cwd);
}

/** Where a folder's sessions are kept, and which of the sessions there are its own. */
export function sessionPlace(cwd: string, sessionDir?: string): SessionPlace {
  const ownDir = getDefaultSessionDir(cwd);
  const dir = sessionDir ? resolve(sessionDir) : ownDir;
  // A file that was moved into the folder's own directory counts. One of `a-b`, which shares it with `a/b`, does not.
  const wasMovedHere = (header: SessionHeader): boolean =>
    dir === ownDir && getDefaultSessionDir(header.cwd) !== ownDir;
  return {
    paths: (isWanted) => newestFirst(pathsIn(dir, ".jsonl", isWanted)),
    owns: (header) => belongsTo(header, cwd) || wasMovedHere(header),
  };
}

/** A folder's sessions, newest first. With `id`, files that are named for another session are not opened. */
export function* sessionsOf(cwd: string, sessionDir?: string, id = ""): Generator<SessionLocation> {
  const { paths, owns } = sessionPlace(cwd, sessionDir);
  const mayHoldId = (name: string): boolean => name.includes(id) || !GIVEN_NAME.test(name);
  for (const session of withHeaders(paths(mayHoldId))) if (owns(session.header)) yield session;
}

export function allSessionPaths(sessionDir?: string): string[] {
  const dirs = sessionDir ? [sessionDir] : pathsIn(join(getAgentDir(), "sessions"), "");
  return newestFirst(dirs.flatMap((dir) => pathsIn(dir, ".jsonl")));
}

export function findById(cwd: string, id: string, sessionDir?: string): string | undefined {
  for (const { path, header } of sessionsOf(cwd, sessionDir, id)) if (header.id === id) return path;
  return undefined;
}

/** Another file beside `path` that holds a session with the same id and folder. */
export function findNamesake(path: string, { id, cwd }: SessionHeader): string | undefined {
  const others = pathsIn(dirname(path), `_${id}.jsonl`).filter((other) => other !== path);
  return [...withHeaders(others)].find(({ header }) => header.id === id && belongsTo(header, cwd))?.path;
}

/** Resolves a path, an id or the start of an id. The sessions of `cwd` are tried before all others. */
export function findSession(reference: string, cwd: string, sessionDir?: string): FoundSession {
  const found = (path: string, header?: SessionHeader): FoundSession => ({
    path,
    cwd: header?.cwd || cwd,
    local: !header || belongsTo(header, cwd),
  });
  if (!reference) throw new UsageError("The session's name is empty. Give a session's id or file.");
  const path = resolvePath(reference, cwd);
  if (/[/\\]|\.jsonl$/i.test(reference)) {
    if (existsSync(path)) return found(path, readHeader(path));
    throw new UsageError(`There is no session file ${path}.${didYouMean(path, pathsIn(dirname(path), ".jsonl"))}`);
  }
  const named = [...sessionsOf(cwd, sessionDir, reference)].filter(({ header }) => header.id === reference);
  const local = match(reference, named.length > 0 ? named : [...sessionsOf(cwd, sessionDir)]);
  // It may have been moved here from a folder that has been renamed.
  if (local) return { path: local.path, cwd, local: true };
  const all = [...withHeaders(allSessionPaths(sessionDir))];
  const other = match(reference, all) ?? [...withHeaders([path])][0];
  if (other) return found(other.path, other.header);
  const ids = all.map(({ header }) => header.id);
  const starts = ids.map((id) => id.slice(0, reference.length));
  const hint = didYouMean(reference, ids) || didYouMean(reference, starts);
  throw new UsageError(`No session matches "${reference}".${hint || " Give a session's id or file."}`);
}

function match(reference: string, sessions: SessionLocation[]): SessionLocation | undefined {
  const exact = sessions.filter(({ header }) => header.id === reference);
  const start = reference.toLowerCase();
  const matches = exact.length > 0 ? exact : sessions.filter(({ header }) => header.id.toLowerCase().startsWith(start));
  if (matches.length <= 1) return matches[0];
  const list = matches.slice(0, MAX_CANDIDATES).map(({ path, header }) => `\n  ${header.id}  ${path}`);
  throw new UsageError(`"${reference}" matches ${matches.length} sessions. Give a whole id or a file:${list.join("")}`);
}
