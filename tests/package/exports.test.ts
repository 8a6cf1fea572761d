import { readFileSync } from "node:fs";
import { join } from "node:path";
import { API } from "typescript/sync";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/cli.ts";

test("the public exports are those listed in exports.txt, which `npm test -- -u` writes", {
  timeout: 120_000,
}, async () => {
  const api = new API({ cwd: ROOT });
  onTestFinished(() => api.close());
  const [{ program, checker }] = api.createSnapshot({ openProjects: [join(ROOT, "tsconfig.json")] }).getProjects();
  const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const firstNames = new Map<string, string>();
  const lines: string[] = [];
  for (const [path, { default: built }] of Object.entries<{ default?: string }>(exports)) {
    if (!built) continue;
    const entry = join("pinion-agent", path);
    if (firstNames.has(built)) {
      lines.push(`${entry} is ${firstNames.get(built)}`);
      continue;
    }
    firstNames.set(built, entry);
    const source = program.getSourceFile(join(ROOT, built.replace("dist", "src").replace(/js$/, "ts")));
    const declared = checker.getExportsOfModule(checker.getSymbolAtLocation(source)).map(({ name }) => name);
    const values = Object.keys(await import(join(ROOT, built)));
    expect(declared).toEqual(expect.arrayContaining(values));
    lines.push(...declared.sort().map((name) => `${entry} ${values.includes(name) ? "value" : "type"} ${name}`));
  }
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("exports.txt");
});
