import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createSandbox } from "../../src/workspace/sandbox/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedSession } from "../support/sdk.ts";
import { workspaceContract } from "../tools/workspace-contract.ts";
import { describeSandbox } from "./support.ts";

describeSandbox("the contract", () => {
  workspaceContract("the sandbox", async (cwd) => {
    const sandbox = await createSandbox({ cwd });
    onTestFinished(() => sandbox.dispose());
    return { workspace: sandbox, cwd };
  });

  async function open() {
    const { cwd } = scratch();
    const sandbox = await createSandbox({ cwd });
    onTestFinished(() => sandbox.dispose());
    return { sandbox, cwd };
  }

  test("remove refuses what a write would, also through a link", async () => {
    const { sandbox, cwd } = await open();
    const outside = scratch().cwd;
    mkdirSync(join(cwd, ".pi"));
    for (const folder of [outside, join(cwd, ".pi")]) writeFileSync(join(folder, "a"), "");
    symlinkSync(outside, join(cwd, "out"));
    for (const path of [join(outside, "a"), join(cwd, "out/a"), join(cwd, ".pi/a")]) {
      await sandbox.remove(path).catch(() => {});
      expect(existsSync(path), path).toBe(true);
    }
    await expect(sandbox.remove(join(cwd, ".pi/a"))).rejects.toThrow("read-only in the sandbox");
  });

  test("a run fails, and says why, once the sandbox's folder is gone", async () => {
    const { session, cwd, requests, events } = await scriptedSession(["Hello."], { sandbox: true });
    rmSync(cwd, { recursive: true });
    await session.prompt("Go");
    expect(events.at(-1).result.error).toContain("no longer exists");
    expect(requests).toEqual([]);
  });
});
