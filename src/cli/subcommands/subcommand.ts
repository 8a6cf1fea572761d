import type { Flag } from "../flags.ts";

export interface Subcommand {
  /** Each way to call it, after its name, and what that does. */
  usage: Record<string, string>;
  load(): Promise<SubcommandModule>;
}

export interface SubcommandModule {
  run(args: string[]): Promise<number>;
  /** The flags that it takes after this first word, for shell completion. */
  flagsOf(verb?: string): Record<string, Flag>;
}
