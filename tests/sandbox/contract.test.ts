import { onTestFinished } from "vitest";
import { createSandbox } from "../../src/workspace/sandbox/sandbox.ts";
import { workspaceContract } from "../tools/workspace-contract.ts";
import { describeSandbox } from "./support.ts";

describeSandbox("the contract", () => {
  workspaceContract("the sandbox", async (cwd) => {
    const sandbox = await createSandbox({ cwd });
    onTestFinished(() => sandbox.dispose());
    return sandbox;
  });
});
