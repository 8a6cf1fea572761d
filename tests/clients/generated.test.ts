import { join } from "node:path";
import { expect, test } from "vitest";
import { EMITTERS } from "../../scripts/clients/emitters.ts";
import { readProtocol } from "../../scripts/clients/read-protocol.ts";
import { COMMANDS } from "../../src/commands/table.ts";
import { eventSchemas } from "../../src/protocol/events.ts";
import { ROOT } from "../support/cli.ts";

const protocol = readProtocol();
const typeCalled = (wanted: string) => protocol.types.find(({ name }) => name === wanted);

test("the clients' model has every command and event", () => {
  expect(protocol.commands.map(({ type }) => type)).toEqual(Object.keys(COMMANDS));
  expect(typeCalled("Event").members.map(({ value }) => value)).toEqual(Object.keys(eventSchemas()));
});

test("each union has a tag, and what has no name is named after its place", () => {
  expect(typeCalled("AgentMessage").tag).toBe("role");
  expect(typeCalled("ExtensionUiRequestEvent")).toMatchObject({
    tag: "method",
    members: expect.arrayContaining([{ value: "confirm", name: "ConfirmRequest" }]),
  });
  expect(typeCalled("RunResultLimit").values).toEqual(["turns", "cost", "time", "repeats", "budget"]);
});

for (const [language, emit] of Object.entries(EMITTERS)) {
  test(`the ${language} client's types are those of the command table`, async () => {
    for (const [path, text] of Object.entries(emit(protocol))) await expect(text).toMatchFileSnapshot(join(ROOT, path));
  });
}
