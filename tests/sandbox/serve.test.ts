import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, world } from "../support/cli.ts";
import { serve, TOKEN } from "../support/server.ts";
import { describeSandbox, isAnyRunning, SECRET } from "./support.ts";

const shellOf = async (server) => {
  const id = await server.create();
  const sh = async (command) => (await server.command(id, { type: "bash", command })).data;
  return { id, sh };
};

describeSandbox("pinion serve", () => {
  test("confines the model's tools and the client's commands by default", async () => {
    const calls = [
      ["read", { path: "home/.pi/agent/models.json" }],
      ["write", { path: "home/new", content: "x" }],
      ["write", { path: ".pi/extensions/a.ts", content: "x" }],
      ["bash", { command: "env; cat /proc/*/environ ~/.pi/agent/models.json; echo ran > file" }],
    ];
    const w = await world([{ toolCalls: calls.map(([name, args]) => ({ name, arguments: args })) }, "done"]);
    w.env.DATABASE_URL = SECRET;
    symlinkSync(w.home, w.path("home"));
    const server = await serve(w, "--model", "wren-1", "--session-dir", "logs");
    const [first, second] = [await shellOf(server), await shellOf(server)];
    await server.run(first.id, "a private prompt");
    const { messages } = (await server.command(first.id, { type: "get_messages" })).data;
    const results = messages.filter(({ role }) => role === "toolResult");
    expect(results.map(({ isError }) => isError)).toEqual([true, true, true, false]);
    expect(JSON.stringify(results)).not.toMatch(new RegExp(`${SECRET}|${TOKEN}|mock-key`));
    expect(readdirSync(w.cwd)).toEqual(["file", "home", "logs"]);

    expect((await second.sh("cat file; grep -r private logs")).output).toBe("ran\n");
    expect((await second.sh(`exec 3<>/dev/tcp/127.0.0.1/${server.port}`)).output).toContain("refused");
    const exported = await server.command(first.id, { type: "export_html", outputPath: "home/page.html" });
    expect([exported.success, existsSync(join(w.home, "page.html"))]).toEqual([false, false]);
    const sessionPath = w.write("forged.jsonl", "{}");
    expect((await server.command(first.id, { type: "switch_session", sessionPath })).success).toBe(false);
  });

  test("--workspaces keeps sessions apart, and --allow-network opens the network", async () => {
    const w = await world();
    const server = await serve(w, "--workspaces", "all", "--allow-network");
    const [first, second] = [await shellOf(server), await shellOf(server)];
    await first.sh(`echo ${SECRET} > mine`);
    expect(w.read(`all/${first.id}/mine`)).toContain(SECRET);
    expect((await second.sh("ls ..")).output).toBe(`${second.id}\n`);
    expect((await second.sh(`exec 3<>/dev/tcp/127.0.0.1/${server.port}`)).exitCode).toBe(0);
  });

  test("a spill file can still be read after a restart", async () => {
    const w = await world();
    const before = await serve(w);
    const { id, sh } = await shellOf(before);
    const { fullOutputPath } = await sh("seq 5000");
    await before.stop("SIGTERM");
    const { data } = await (await serve(w)).command(id, { type: "bash", command: `head -1 ${fullOutputPath}` });
    expect(data.output).toBe("1\n");
  });

  test("a killed server takes its commands with it, and the next command clears its placeholders", async () => {
    const w = await world();
    const before = await serve(w);
    const { id, sh } = await shellOf(before);
    const name = `sleep 700.${process.pid}`;
    sh(`touch started; ${name}`).catch(() => {});
    await eventually(() => existsSync(w.path("started")));
    await before.stop("SIGKILL");
    await eventually(() => !isAnyRunning(name));
    await (await serve(w)).command(id, { type: "bash", command: "true" });
    expect(readdirSync(w.cwd)).toEqual(["started"]);
  });
});
