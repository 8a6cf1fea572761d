import { test } from "vitest";
import { FLAGS } from "../../src/cli/flags.ts";
import { descriptionOf, spellingOf } from "../../src/cli/help.ts";
import { expectGenerated, table } from "../support/generated.ts";

test("the reference lists the flags of the table", async () => {
  const rows = Object.entries(FLAGS).map(([name, flag]) => [`\`${spellingOf(name, flag)}\``, descriptionOf(flag)]);
  await expectGenerated("docs/cli.md", "flags", table(["flag", "effect"], rows));
});
