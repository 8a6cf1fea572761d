import { Worktree } from "../changes/worktree.ts";
import { getAgentDir } from "../config/paths.ts";
import { report } from "../modes/output.ts";
import type { Arguments } from "./arguments.ts";
import type { ServiceSource } from "./services.ts";

/** Runs a mode in a new worktree, and keeps that only if there is work in it. */
export async function runInWorktree(
  args: Arguments,
  source: ServiceSource,
  runMode: (args: Arguments) => Promise<number>,
): Promise<number> {
  const worktree = await Worktree.create(process.cwd(), getAgentDir());
  try {
    for (const message of worktree.warnings) report({ type: "warning", message });
    for (const diagnostic of await source.shareTrustWith(worktree.cwd)) report(diagnostic);
    return await runMode({ ...args, worktree });
  } finally {
    const isRemoved = await worktree.removeIfUnchanged();
    if (!isRemoved) report({ type: "info", message: `The work is in the worktree ${worktree.path}` });
  }
}
