/** The same in every mode. A signal gives 128 plus its number. */
export const ExitCode = { done: 0, failed: 1, usage: 2, limit: 3 } as const;

/** A failure whose message is written for the user: it names the cause and the fix, and needs no stack trace. */
export class PinionError extends Error {
  override name = "PinionError";
  readonly exitCode: number = ExitCode.failed;
}

/** The caller's input or set-up is wrong, so running again unchanged cannot help. */
export class UsageError extends PinionError {
  override name = "UsageError";
  override readonly exitCode: number = ExitCode.usage;
}

export function messageOf(thrown: unknown): string {
  if (!(thrown instanceof Error)) return String(thrown);
  const isTooLong = codeOf(thrown) === "ERR_STRING_TOO_LONG" || thrown.message === "Invalid string length";
  return isTooLong ? "The text is over 512 MB, which is the most that Node holds in one piece." : thrown.message;
}

export function errorOf(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(thrown: unknown): string | undefined {
  return (thrown as NodeJS.ErrnoException | null | undefined)?.code;
}

/** Runs the action. False if it failed with one of these codes. */
export function ignoringCodes(codes: string[], action: () => unknown): boolean {
  try {
    action();
    return true;
  } catch (error) {
    if (codes.includes(codeOf(error) ?? "")) return false;
    throw error;
  }
}

/** What `attempt` returns, or `fallback` if it throws. */
export function orElse<T>(attempt: () => T, fallback: T): T {
  try {
    return attempt();
  } catch {
    return fallback;
  }
}
