import { expect, test } from "vitest";
import { world } from "../support/cli.ts";

const listing = (id: string) => ({ raw: JSON.stringify({ data: [{ id }] }) });
const serving = (list) => world(Array(6).fill(({ body }) => (body ? "ok" : list)));
const sentTo = ({ requests }) => requests.flatMap(({ body }) => body?.model ?? []);

test.each([
  ["lists it", listing("phi3:medium"), "phi3:medium"],
  ["has no list", { status: 404 }, "phi3:medium"],
  ["lists only the stem", listing("phi3"), "phi3"],
])("an id that ends in a thinking level, on a server that %s", async (_, list, sent) => {
  const w = await serving(list);
  await w.run("--base-url", w.url, "--model", "phi3:medium", "-p", "go");
  await w.run("-c", "-p", "again");
  expect(sentTo(w)).toEqual([sent, sent]);
});

test("an id that ends in a thinking level is whole at a local provider's server too", async () => {
  const w = await serving(listing("phi3:medium"));
  await w.run("--provider", "lmstudio", "--base-url", w.url, "--model", "phi3:medium", "-p", "go");
  expect(sentTo(w)).toEqual(["phi3:medium"]);
});
