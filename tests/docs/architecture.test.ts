import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { pageAt } from "./pages.ts";

const page = pageAt("docs/architecture.md");
const LAYERS = [...page.text.matchAll(/^\| (\d+) \| `(\w+)\/` \|/gm)].map(([, row, folder]) => ({ row: +row, folder }));
const SOURCE = readdirSync(join(ROOT, "src"));
const ENTRIES = SOURCE.filter((name) => name.endsWith(".ts"));

const barredFrom = ({ row, folder }) =>
  LAYERS.filter((other) => other.row >= row && other.folder !== folder).map((other) => other.folder);

/** The linter sees only an import's text, so an entry is not barred where the folder has a file of the same name. */
function entriesBarredFrom({ folder }) {
  const own = readdirSync(join(ROOT, "src", folder), { recursive: true, encoding: "utf8" }).map((path) =>
    basename(path),
  );
  return ENTRIES.filter((name) => !own.includes(name));
}

test("the table has every folder of the source", () => {
  expect([...LAYERS.map(({ folder }) => folder), ...ENTRIES].sort()).toEqual(SOURCE.toSorted());
});

test("every path on the page exists", () => {
  const paths = page.ofType("codespan").flatMap(({ text }) => (/^[\w.-][\w./-]*(\/|\.ts)$/.test(text) ? text : []));
  expect(paths).toContain("agent/loop.ts");
  expect(paths.filter((path) => ![join(ROOT, "src", path), join(ROOT, path)].some(existsSync))).toEqual([]);
});

test("the linter's rules are those of the table", async () => {
  const overrides = LAYERS.map((layer) => {
    const barred = [...barredFrom(layer).map((folder) => `${folder}/**`), ...entriesBarredFrom(layer)];
    const message = `${layer.folder}/ imports only from the rows above its own: see docs/architecture.md.`;
    const options = { patterns: [{ group: barred.map((path) => `**/../${path}`), message }] };
    const rules = { style: { noRestrictedImports: { level: "error", options } } };
    return `    ${JSON.stringify({ includes: [`src/${layer.folder}/**`], linter: { rules } })}`;
  });
  await expect(`{\n  "overrides": [\n${overrides.join(",\n")}\n  ]\n}\n`).toMatchFileSnapshot(
    join(ROOT, "biome.layers.json"),
  );
});

test("a wrong import fails the lint, in any form and at any depth, and a right one passes", () => {
  const project = scratch().cwd;
  for (const name of ["biome.json", "biome.layers.json"]) copyFileSync(join(ROOT, name), join(project, name));
  const expected = LAYERS.flatMap((layer) => {
    const targets = [...LAYERS.map(({ folder }) => `${folder}/x.ts`), "server.ts"];
    const barred = [...barredFrom(layer).map((folder) => `${folder}/x.ts`), ...entriesBarredFrom(layer)];
    const forms = {
      "value.ts": (target) => `import "../${target}";`,
      "a/type.ts": (target) => `export type * from "../../${target}";`,
      "a/b/dynamic.ts": (target) => `await import("../../../${target}");`,
    };
    mkdirSync(join(project, "src", layer.folder, "a/b"), { recursive: true });
    return Object.entries(forms).flatMap(([name, form]) => {
      const path = `src/${layer.folder}/${name}`;
      writeFileSync(join(project, path), targets.map(form).join("\n"));
      return targets.flatMap((target, at) => (barred.includes(target) ? `${path}:${at + 1}` : []));
    });
  });

  const flags = ["--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(join(ROOT, "node_modules/.bin/biome"), ["lint", "src", ...flags], {
    cwd: project,
    encoding: "utf8",
  });
  const found = [...stdout.matchAll(/^::error title=\S+noRestrictedImports,file=\S*?(src\/[^,]+),line=(\d+)/gm)];
  expect(found.map(([, path, line]) => `${path}:${line}`).sort()).toEqual(expected.sort());
});

test.each(["tools", "model"])("the page lists the stages of the %s pipeline, in their order", (folder) => {
  const path = `session/${folder}/pipeline.ts`;
  const list = readFileSync(join(ROOT, "src", path), "utf8").split("return compose(")[1];
  const stages = [...list.matchAll(/^ +(?:\w+\.)?(\w+)[(,]/gm)].map(([, name]) => name);
  const table = page.text.split(`\n\`${path}\`. `)[1].split("\n#")[0];
  expect([...table.matchAll(/^\| `(\w+)` \|/gm)].map(([, name]) => name)).toEqual(stages);
});

test("outside session/, only AgentSession holds a session's parts", () => {
  const holders = readdirSync(join(ROOT, "src"), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".ts") && !path.startsWith("session/"))
    .filter((path) => /\b(SessionParts|SessionCore)\b/.test(readFileSync(join(ROOT, "src", path), "utf8")));
  expect(holders).toEqual(["sdk/agent-session.ts"]);
});
