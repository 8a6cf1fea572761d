import { UsageError } from "../base/errors.ts";
import { MAX_TIMER_MS } from "../base/limits.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import { FLAG_GROUPS, FLAGS, type Flag } from "./flags.ts";
import { milliseconds } from "./run-flags.ts";
import { SERVE_FLAGS, type ServeFlags } from "./serve-flags.ts";

const DEFAULT_PORT = 7466;
/** Under the 30 seconds that Kubernetes waits before it kills. */
const DEFAULT_DRAIN_MS = 25_000;

/** These are about one run, one session or the terminal. */
const UNFIT_FLAGS = [
  ...Object.keys({ ...FLAG_GROUPS.Session, ...FLAG_GROUPS.Terminal }).filter((name) => name !== "session-dir"),
  ...["print", "mode", "export", "list-models", "version"],
];

export type ServeArguments = Arguments & { flags: ServeFlags };

export interface ServeSettings {
  address: string;
  port: number;
  drainMs: number;
  leaseMs?: number;
  idleMs?: number;
  maxSessions?: number;
  maxRuns?: number;
}

export function flagsOfServe(): Record<string, Flag> {
  return Object.fromEntries(
    Object.entries({ ...FLAGS, ...SERVE_FLAGS }).filter(([name]) => !UNFIT_FLAGS.includes(name)),
  );
}

export function parseServeArguments(argv: string[], ofExtensions?: Record<string, Flag>): ServeArguments {
  const args = parseArguments(argv, ofExtensions, SERVE_FLAGS);
  const unfit = UNFIT_FLAGS.find((name) => name in args.flags);
  if (unfit) throw new UsageError(`--${unfit} cannot be used with "pinion serve".`);
  if (!args.hasUnknownFlags && args.messages.length + args.files.length > 0)
    throw new UsageError('"pinion serve" takes only flags. For a prompt that begins with "serve", use -p.');
  return args;
}

export function serveSettingsOf(flags: ServeFlags): ServeSettings {
  const read = (name: keyof ServeFlags, wanted: string, parse: (text: string) => number): number | undefined => {
    const text = flags[name];
    if (typeof text !== "string") return undefined;
    const value = parse(text.trim());
    if (Number.isNaN(value)) throw new UsageError(`--${name} takes ${wanted}, not "${text}".`);
    return value;
  };
  const within = (value: number, least: number, most: number): number =>
    value >= least && value <= most ? value : Number.NaN;
  const whole = (text: string): number => (/^\d+$/.test(text) ? Number(text) : Number.NaN);
  const count = (name: keyof ServeFlags): number | undefined =>
    read(name, "a whole number above 0", (text) => within(whole(text), 1, Infinity));
  const time = (name: keyof ServeFlags, least: number): number | undefined =>
    read(name, `a time such as 90s or 5m${least >= 1000 ? `, from ${least / 1000}s` : ""}`, (text) =>
      within(milliseconds(text), least, MAX_TIMER_MS / 2),
    );
  // Node takes an empty address to mean every one.
  if (flags.host?.trim() === "") throw new UsageError("--host is empty. Give an address, such as 127.0.0.1.");
  return {
    address: flags.host?.trim().replace(/^\[(.*)\]$/, "$1") ?? "127.0.0.1",
    port: read("port", "a number from 0 to 65535", (text) => within(whole(text), 0, 65_535)) ?? DEFAULT_PORT,
    drainMs: time("drain-time", 0) ?? DEFAULT_DRAIN_MS,
    leaseMs: time("lease-time", 1000),
    idleMs: time("idle-time", 1),
    maxSessions: count("max-sessions"),
    maxRuns: count("max-runs"),
  };
}
