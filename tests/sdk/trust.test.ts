import { expect, test } from "vitest";
import { createAgentSession, SettingsManager } from "../../src/index.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedRuntime } from "../support/sdk.ts";

test.each([undefined, true])("a project's code and settings count only on request: %s", async (projectTrusted) => {
  const { cwd, agentDir, write } = scratch();
  write(".pi/settings.json", { sessionDir: "theirs" });
  write(".pi/extensions/local.ts", 'export default (pi) => pi.registerCommand("local", { handler() {} });');
  const { modelRuntime, model } = scriptedRuntime(["ok"]);
  const settingsManager = projectTrusted && SettingsManager.create(cwd, agentDir, { projectTrusted });
  const { session } = await createAgentSession({ cwd, agentDir, modelRuntime, model, settingsManager });
  await session.prompt("go");
  const used = [session.sessionFile?.includes("theirs"), session.getCommands().some(({ name }) => name === "local")];
  await session[Symbol.asyncDispose]();
  expect(used).toEqual([!!projectTrusted, !!projectTrusted]);
});
