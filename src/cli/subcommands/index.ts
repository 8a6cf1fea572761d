interface Subcommand {
  load(): Promise<{ run(args: string[]): Promise<number> }>;
}

const SUBCOMMANDS: Record<string, Subcommand> = {
  schema: { load: () => import("./schema.ts") },
};

/** The subcommand that the first argument names, ready to run to its exit code. */
export function findSubcommand([name = "", ...args]: string[]): (() => Promise<number>) | undefined {
  const subcommand = Object.hasOwn(SUBCOMMANDS, name) ? SUBCOMMANDS[name] : undefined;
  if (!subcommand) return undefined;
  return async () => (await subcommand.load()).run(args);
}
