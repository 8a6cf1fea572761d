// Commands run in sessions of their own, and a process that is killed runs no code to end them. So another one does.
import { startHelperShell } from "./helper-shell.ts";

const HEARTBEATS_PER_PAUSE = 5;

/**
 * It acts when its input closes, or when no line comes for `$2` seconds. It looks until none is left, since one may fork,
 * and again before it ends, since a process shows no environment while it loads a program.
 */
const SCRIPT = `reap() {
  while found=$(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3) && [ -n "$found" ]; do
    kill -9 $found || sleep 0.01
  done
}
while :; do
  if [ -n "$2" ]; then timeout "$2" sh -c 'read -r _'; else read -r _; fi && continue
  status=$?
  reap "$1"
  case $status in 1 | 126 | 127) sleep 1; reap "$1"; exit ;; esac
done`;

export interface ReaperOptions {
  /** Also acts when this process is paused for so long. */
  maxPauseMs?: number;
  onError?(error: Error): void;
}

/**
 * Starts a process that, when this one dies, kills all whose mark begins with `markPrefix`. Returns a function that
 * calls it off. It needs Linux.
 */
export function startReaper(markPrefix: string, { maxPauseMs, onError }: ReaperOptions = {}): () => void {
  if (process.platform !== "linux") return () => {};
  const pauseSeconds = maxPauseMs ? String(maxPauseMs / 1000) : "";
  const reaper = startHelperShell(SCRIPT, ["pinion-reaper", markPrefix, pauseSeconds], onError);
  if (!reaper) return () => {};
  const { child, input } = reaper;
  const beat = (): unknown => input.writable && input.write("\n");
  const heartbeat = maxPauseMs ? setInterval(beat, maxPauseMs / HEARTBEATS_PER_PAUSE).unref() : undefined;
  return () => {
    clearInterval(heartbeat);
    child.kill("SIGKILL");
  };
}
