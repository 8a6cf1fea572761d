import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scriptedSession } from "../support/sdk.ts";
import { bash, sh, treeOf } from "./support.ts";

const name = fc.constantFrom("a", "b.txt", "c.crlf", "d.up", "with space", "é ü", "\\xff\\xfe", "new\\nline", '-"q*');
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => `$'./${names.join("/")}'`);
const content = fc.constantFrom("", "one\\n", "one\\ntwo", "one\\r\\ntwo\\n", "\\0\\1\\xff", "caf\\xe9\\n", "$Id$\\n");
const parents = (target: string) => `p=${target}; mkdir -p "\${p%/*}"`;
const step = fc.oneof(
  fc.tuple(path, content).map(([file, bytes]) => `${parents(file)}; printf '${bytes}' > "$p"`),
  fc.tuple(path, content).map(([file, bytes]) => `${parents(file)}; rm -rf "$p"; printf '${bytes}' > "$p"`),
  fc.tuple(path, content).map(([file, bytes]) => `printf '${bytes}' >> ${file}`),
  path.map((file) => `rm -rf ${file}`),
  path.map((folder) => `mkdir -p ${folder}`),
  fc.tuple(path, fc.constantFrom(700, 755, 750)).map(([file, mode]) => `chmod ${mode} ${file}`),
  fc.tuple(path, name).map(([link, target]) => `${parents(link)}; rm -rf "$p"; ln -s $'./${target}' "$p"`),
  fc.tuple(path, path).map(([from, to]) => `${parents(to)}; mv -T ${from} "$p"`),
);
const script = (length: number) =>
  fc
    .array(step, { minLength: length, maxLength: 2 * length })
    .map((steps) => `{ ${steps.join("\n")}\n} 2>/dev/null || true`);

const ATTRIBUTES = `printf '* text=auto ident\\n*.crlf eol=crlf\\n*.up filter=up\\n' > .gitattributes
  git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge cat`;
const COMMIT = "sleep 0.03; git add -A; git commit -q --allow-empty -m 1";
/** Enough files that content is borrowed from git, and that `find` does the scan. */
const CROWD = "mkdir crowd; (cd crowd; seq 3100 | xargs touch)";
const PLACES = {
  "a plain folder": ["", ""],
  "a repository with attributes": [`git init -q; ${ATTRIBUTES}`, COMMIT],
  "a repository within a repository": [
    "git init -q; mkdir a; git -C a init -q; git -C a commit -q --allow-empty -m 1",
    COMMIT,
  ],
  "a large repository": [`git init -q; git config core.autocrlf input; ${CROWD}`, COMMIT],
  "a large repository with attributes": [`git init -q; ${ATTRIBUTES.replace(" ident", "")}; ${CROWD}`, COMMIT],
};

test.each(Object.entries(PLACES))(
  "in %s, an undo restores any tree, and its own undo the run's",
  async (place, [start, finish]) => {
    let changed = 0;
    const scenario = fc.tuple(script(10), script(2), fc.array(script(5), { minLength: 1, maxLength: 3 }));
    for (const [setUp, uncommitted, commands] of fc.sample(scenario, place.includes("large") ? 2 : 6)) {
      const { session, cwd } = await scriptedSession([...commands.map(bash), "done"]);
      sh(cwd, [start, setUp, finish, uncommitted].join("\n"));
      const before = treeOf(cwd);
      const result = await session.run("go");
      const after = treeOf(cwd);
      expect(result.changesPartial).toBeUndefined();
      changed += result.changes.length;
      await session.undo();
      expect(treeOf(cwd)).toEqual(before);
      if (result.changes.length === 0) continue;
      await session.undo();
      expect(treeOf(cwd)).toEqual(after);
    }
    expect(changed).toBeGreaterThan(0);
  },
  120_000,
);

test("git applies any run's patch, and gets the run's files", async () => {
  // A patch knows no folders, and of a mode only whether it is executable.
  const asGitSees = (root: string) =>
    Object.entries(treeOf(root))
      .filter(([, state]) => !state.startsWith("folder"))
      .map(([file, state]) => [file, state.replace(/^file (\d)\d\d/, "file $1")])
      .sort();
  for (const [setUp, command] of fc.sample(fc.tuple(script(10), script(8)), 12)) {
    const { session, cwd } = await scriptedSession([bash(command), "done"]);
    sh(cwd, `${setUp}\ncp -a . ../copy; find ../copy -mindepth 1 -type d -empty -delete`);
    await session.run("go");
    const copy = join(cwd, "../copy");
    sh(copy, "git apply --allow-empty", (await session.getDiff()).patch);
    expect(asGitSees(copy)).toEqual(asGitSees(cwd));
  }
}, 120_000);

test("a folder that the run replaced with a link is restored in its place, and not behind the link", async () => {
  const { session, cwd, home } = await scriptedSession([bash("rm -r sub; mv link sub"), "done"]);
  sh(cwd, `mkdir sub "${home}/elsewhere"; echo mine > sub/file`);
  symlinkSync(join(home, "elsewhere"), join(cwd, "link"));
  const before = treeOf(cwd);
  await session.run("go");
  await session.undo();
  expect([treeOf(cwd), treeOf(join(home, "elsewhere"))]).toEqual([before, {}]);
});
