import { expect, test } from "vitest";
import { SettingsManager } from "../../src/index.ts";
import { world } from "../support/cli.ts";
import { calling, scriptedSession } from "../support/sdk.ts";
import { extended, tool } from "./support.ts";

const given = (where: string, name: string) =>
  where === "option" ? { ask: [name] } : { settingsManager: SettingsManager.inMemory({ ask: [name] }) };

test.each([
  ["option", "+bash"],
  ["option", "-bash"],
  ["setting", "+bash"],
  ["setting", "BASH"],
  ["setting", "bash,edit"],
])("the ask %s refuses %s", async (where, name) => {
  await expect(scriptedSession([], given(where, name))).rejects.toThrow(`"${name}"`);
});

test.each([
  ["option", "mcp__store__dorp", false],
  ["option", "mcp__warehouse__drop", false],
  ["option", "mcp__store__list", true],
  ["setting", "mcp__store__remove", false],
  ["setting", "mcp__stroe__*", false],
  ["setting", "mcp__store", false],
  ["setting", "mcp__warehouse__drop", true],
])("with the ask %s %s, a tool that comes late runs unasked: %s", async (where, name, runs) => {
  const late = (pi) =>
    pi.on("before_agent_start", () => {
      for (const action of ["drop", "list"]) pi.registerTool(tool(`mcp__store__${action}`));
    });
  const { session, sent } = await extended([calling("mcp__store__drop"), "ok"], late, given(where, name));
  await session.prompt("go");
  expect(sent()).toContain(runs ? "drop ran" : "matches no tool");
});

test("a name that guards nothing is reported, from the setting and from the flag", async () => {
  const w = await world(["ok", "ok", "ok"]);
  w.settings({ ask: ["shell"] });
  expect((await w.run("-p", "hi")).stderr).toContain('"shell" in the ask setting matches no tool');
  w.write("ext.ts", "export default () => {};");
  expect((await w.run("-p", "hi", "-e", "./ext.ts")).stderr).toContain('"shell" in the ask setting matches no tool');
  expect((await w.run("-p", "hi", "--ask", "mcp__store__drop")).stderr).toContain('"mcp__store__drop"');
});
