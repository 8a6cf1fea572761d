import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createAgentSessionFromServices, createAgentSessionServices } from "../../src/index.ts";
import { createAgentServer } from "../../src/server.ts";
import { describeSandbox } from "../sandbox/support.ts";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";
import { api, serve, TOKEN } from "../support/server.ts";

const bash = async (server, id, command) => (await server.command(id, { type: "bash", command })).data.output;

describeSandbox("the server's sandbox", () => {
  test("by default a session can write its workspace, and read neither the keys nor any session's log", async () => {
    const w = await world([() => toolCall("read", { path: `${w.agentDir}/models.json` }), "done"]);
    const server = await serve(w);
    const id = await server.create({ name: "NAME-IN-LOG" });
    const { sessionFile } = (await server.command(id, { type: "get_state" })).data;
    await server.run(id, "go");
    expect(w.requests[1].text).not.toContain("mock-key");
    const output = await bash(server, id, `echo in > in.txt; echo out > ../out.txt; env; cat ${sessionFile}`);
    expect(output).not.toMatch(new RegExp(`${TOKEN}|NAME-IN-LOG`));
    expect([w.read("in.txt"), existsSync(w.path("../out.txt"))]).toEqual(["in\n", false]);

    const exportTo = async (outputPath) => (await server.command(id, { type: "export_html", outputPath })).success;
    expect([await exportTo("page.html"), await exportTo(`${w.home}/page.html`)]).toEqual([true, false]);
  });

  test("with --workspaces a session sees only its own folder, which a fork shares and a delete leaves", async () => {
    const w = await world(["ok"]);
    const server = await serve(w, "--workspaces", "work");
    const [a, b] = [await server.create(), await server.create()];
    expect(await bash(server, a, "echo OF-A > note.txt; pwd")).toBe(`${w.cwd}/work/${a}\n`);
    expect(await bash(server, b, `ls ..; cat ../${a}/note.txt 2>/dev/null`)).toBe(`${b}\n`);
    const { sessionId } = (await server.command(a, { type: "clone" })).data;
    await server.request(`/v1/sessions/${a}`, { method: "DELETE" });
    expect(await bash(server, sessionId, "cat note.txt")).toBe("OF-A\n");
    expect(readdirSync(w.path("work")).sort()).toEqual([a, b].sort());
  });

  test("with no sandbox to be had it refuses to start, and --no-sandbox still keeps the token from commands", async () => {
    const w = await world();
    const { PATH } = w.env;
    mkdirSync(w.path("../empty"));
    w.env.PATH = w.path("../empty");
    expect(await w.run("serve", "--port", "0")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/bubblewrap.*--no-sandbox/s),
    });

    w.env.PATH = PATH;
    w.settings({ shellPassEnv: ["PINION_TOKEN"] });
    const server = await serve(w, "--no-sandbox");
    expect(await bash(server, await server.create(), "echo out > ../out.txt; env")).not.toContain(TOKEN);
    expect(w.read("../out.txt")).toBe("out\n");
  });

  test("a host's own factory is given the sandbox, and is refused if it drops it", async () => {
    const { cwd, agentDir } = await world();
    const mount = (more = {}) =>
      createAgentServer({
        ...{ cwd, agentDir, token: TOKEN },
        async createRuntime(given) {
          const services = await createAgentSessionServices({ cwd, agentDir });
          const created = await createAgentSessionFromServices({ ...given, services, ...more });
          return { ...created, services, diagnostics: [] };
        },
      });
    await expect(mount({ sandbox: undefined })).rejects.toThrow(/no sandbox.*sandbox: false/);
    const server = await mount();
    onTestFinished(() => server.close());
    const client = api("http://localhost", TOKEN, server.fetch);
    expect(await bash(client, await client.create(), `cat ${agentDir}/models.json`)).toMatch(/No such file/);
  });

  test("the mounted handler has the sandbox by default too", async () => {
    const { cwd, agentDir } = await world();
    const server = await createAgentServer({ cwd, agentDir, token: TOKEN });
    onTestFinished(() => server.close());
    const client = api("http://localhost", TOKEN, server.fetch);
    expect(await bash(client, await client.create(), `cat ${agentDir}/models.json`)).toMatch(/No such file/);
  });
});
