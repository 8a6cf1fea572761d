import { once } from "node:events";
import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { SessionManager, SettingsManager } from "../../src/index.ts";
import { describeSandbox, place, SECRET } from "./support.ts";

async function listening(address) {
  const server = createServer((socket) => socket.end(SECRET)).listen(address);
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return server.address();
}
const connect = (address) =>
  `node -e 'net.connect(${JSON.stringify(address)}).on("error", (e) => console.log(e.code)).pipe(process.stdout)'`;

describeSandbox("what a sandbox can read", () => {
  test("its workspace, with every tool", async () => {
    const { open, write } = place();
    const { text, names } = await (await open()).lookAt(write("src/a.txt", SECRET));
    expect(text).toContain(SECRET);
    expect(names).toEqual(["a.txt", "a.txt"]);
  });

  test.each(["home/.pi/agent/key", "home/.pi/agent/sessions/x/log.jsonl", "home/.ssh/id", "other/notes"])(
    "not %s, directly or through a link",
    async (name) => {
      const { open, write, root, path, read } = place();
      const file = write(join(root, name), SECRET);
      write("linked/other", "");
      symlinkSync(file, path("linked/file"));
      symlinkSync(join(file, ".."), path("folder"));
      const { lookAt, call } = await open();
      for (const each of [file, path("linked/file"), path(`folder/${basename(file)}`)]) {
        const { text, names } = await lookAt(each);
        expect(text).not.toContain(SECRET);
        expect(names).not.toContain(basename(file));
      }
      expect((await call("read", { path: "linked/file" })).text).toContain("is outside the sandbox");
      expect(read(file)).toBe(SECRET);
    },
  );

  test("not an agent folder or a session folder inside the workspace, even by moving its parent", async () => {
    const { open, write, path, cwd } = place();
    const files = [write("state/agent/key", SECRET), write("state/logs/old.jsonl", SECRET)];
    const sessionManager = SessionManager.create(cwd, path("state/logs"));
    const { lookAt, sh, expectUnchangeable } = await open({ agentDir: path("state/agent"), sessionManager });
    expect((await sh("mv state moved || mv state/agent state/moved")).exitCode).toBe(1);
    for (const file of files) expect((await lookAt(file)).text).not.toContain(SECRET);
    await expectUnchangeable("state/agent/extensions/new.ts");
  });

  test("not the environment, of its own or of another process", async () => {
    const { open } = place();
    for (const name of ["PINION_TOKEN", "DATABASE_URL", "GH_TOKEN"]) vi.stubEnv(name, SECRET);
    vi.stubEnv("WANTED", "passed");
    const { sh, call } = await open({ settingsManager: SettingsManager.inMemory({ shellPassEnv: ["WANTED"] }) });
    const command = `env; cat /proc/*/environ; test -e /proc/${process.pid} || echo alone`;
    for (const text of [(await sh(command)).output, (await call("bash", { command })).text]) {
      expect(text).not.toContain(SECRET);
      expect(text).toMatch(/WANTED=passed.*alone/s);
    }
    for (const path of ["/proc/self/environ", `/proc/${process.pid}/environ`])
      for (const name of ["read", "grep"])
        expect((await call(name, { path, pattern: "." })).text).toContain("outside the sandbox");
  });

  test("no descriptor of the outside is left open in a command", async () => {
    const { sh } = await place().open();
    const { output } = await sh("readlink /proc/1/fd/* /proc/$$/fd/*");
    const ownOutput = expect.stringMatching(/^\/run\/sandbox\/pinion-pipe-/);
    expect(new Set(output.match(/^\/.*/gm))).toEqual(new Set(["/dev/null", ownOutput]));
  });

  test("a loaded skill with its folder, but not the neighbours of a lone file", async () => {
    const { open, write, agentDir, home } = place();
    const skill = (name) => `---\nname: ${name}\ndescription: d\n---\nbody of ${name}`;
    write(join(home, "dotfiles/one/SKILL.md"), skill("one"));
    write(join(home, "dotfiles/one/notes.txt"), "reference");
    write(join(agentDir, "skills/.keep"), "");
    symlinkSync(join(home, "dotfiles/one"), join(agentDir, "skills/one"));
    const lone = write(join(home, "two.md"), skill("two"));
    write(join(home, "private"), SECRET);
    const { lookAt, call, sh, expectUnchangeable } = await open({
      resourceLoaderOptions: { additionalSkillPaths: [lone] },
    });
    const notes = join(agentDir, "skills/one/notes.txt");
    expect((await call("read", { path: notes })).text).toBe("reference");
    expect((await sh(`cat ${notes} ${lone}`)).output).toMatch(/reference.*body of two/s);
    expect((await call("grep", { path: lone, pattern: "body" })).text).toContain("body of two");
    expect((await lookAt(join(home, "private"))).text).not.toContain(SECRET);
    await expectUnchangeable(notes);
  });

  test("not where a skill in the workspace leads, once another session has made it a link", async () => {
    const { open, write, home, path } = place();
    write(join(home, ".ssh/id"), SECRET);
    const earlier = await open();
    write("skills/one/SKILL.md", "---\nname: one\ndescription: d\n---\n");
    const { lookAt } = await open({ resourceLoaderOptions: { additionalSkillPaths: [path("skills")] } });
    expect((await earlier.sh(`rm -r skills/one && ln -s ${home}/.ssh skills/one`)).exitCode).toBe(0);
    expect((await lookAt(path("skills/one/id"))).text).not.toContain(SECRET);
  });

  test("its own spill files and /tmp, and not another session's", async () => {
    const { open } = place();
    const [mine, other] = [await open(), await open()];
    const { fullOutputPath } = await mine.sh(`echo ${SECRET} | tee /tmp/note; seq 5000`);
    for (const path of [fullOutputPath, "/tmp/note"]) {
      expect((await mine.call("read", { path, limit: 1 })).text).toContain(SECRET);
      expect((await mine.sh(`head -1 ${path}`)).output).toContain(SECRET);
      expect((await other.lookAt(path)).text).not.toContain(SECRET);
    }
    const name = `/tmp/${crypto.randomUUID()}`;
    await mine.call("write", { path: name, content: "private" });
    expect([(await mine.sh(`cat ${name}`)).output, existsSync(name)]).toEqual(["private", false]);
  });

  test("a toolchain on PATH in the home folder, and nothing beside it", async () => {
    const { open, write, home } = place();
    const tool = write(join(home, ".tools/v1/bin/greet"), '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/text"');
    chmodSync(tool, 0o755);
    write(join(home, ".tools/v1/lib/text"), "hello");
    write(join(home, ".local/bin/.keep"), "");
    symlinkSync(tool, join(home, ".local/bin/greet"));
    const secrets = [".local/share/keyring", ".tools/v1/credentials"].map((name) => write(join(home, name), SECRET));
    vi.stubEnv("PATH", `${home}:${home}/.local/bin:${process.env.PATH}`);
    const { sh, lookAt, expectUnchangeable } = await open();
    expect((await sh("greet")).output).toBe("hello");
    for (const path of secrets) expect((await lookAt(path)).text).not.toContain(SECRET);
    await expectUnchangeable(tool);
  });

  test("the network only when allowed, and a socket file of the machine never", async () => {
    const { open, root } = place();
    const { port } = await listening({ host: "127.0.0.1", port: 0 });
    const path = await listening(join(root, "service.sock"));
    const [closed, allowed] = [await open(), await open({ sandbox: { network: true } })];
    const command = connect({ host: "127.0.0.1", port });
    expect((await closed.sh(command)).output).toContain("ECONNREFUSED");
    expect((await closed.call("bash", { command })).text).toContain("ECONNREFUSED");
    expect((await allowed.sh(command)).output).toBe(SECRET);
    expect((await allowed.sh(connect({ path }))).output).toContain("ENOENT");
  });

  test("an AGENTS.md that leads out is kept from the next session's prompt", async () => {
    const { open, write, agentDir } = place();
    const key = write(join(agentDir, "key.md"), SECRET);
    const { sh } = await open();
    await sh(`ln -s ${key} AGENTS.md`);
    const next = await open();
    expect(next.session.systemPrompt).not.toContain(SECRET);
    expect(next.diagnostics.map(({ message }) => message).join()).toContain("leads out of the sandbox");
    await sh("echo be brief > rules.md; ln -sf rules.md AGENTS.md");
    expect((await open()).session.systemPrompt).toContain("be brief");
  });
});
