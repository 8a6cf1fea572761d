const VARIABLE = "PINION_DATABASE";
const DEFAULT_LEASE_MS = 10_000;

export interface DatabaseAddress {
  url: string;
  password?: string;
  leaseMs: number;
}

/**
 * The address from `--database` or the environment. It is then removed from both, so that no command, extension or list of
 * processes shows the password.
 */
export function takeDatabase(
  flag: string | undefined,
  leaseMs: number = DEFAULT_LEASE_MS,
): DatabaseAddress | undefined {
  const url = flag ?? (process.env[VARIABLE]?.trim() || undefined);
  if (url === undefined) return undefined;
  const password = process.env.PGPASSWORD;
  delete process.env[VARIABLE];
  delete process.env.PGPASSWORD;
  if (flag) {
    process.argv = process.argv.map((word) => word.replace(flag, "postgres://…"));
    // The title takes the place of the arguments, where other processes read them.
    process.title = ["pinion", ...process.argv.slice(2)].join(" ");
  }
  return { url: url.trim(), password, leaseMs };
}
