import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/cli.ts";
import { describeSandbox, place } from "./support.ts";

describeSandbox("a session's one sandbox", () => {
  test("a job answers the next command, which can read its log and kill it", async () => {
    const { open, write } = place();
    write(
      "dev.cjs",
      'require("http").createServer((_, to) => (console.log("hit"), to.end("up"))).listen(4100, "127.0.0.1");',
    );
    const { call, sh, session } = await open();
    const { text } = await call("bash", { command: "node dev.cjs &" });
    const [, tail, kill] = /(tail \S+).*(kill \d+)/s.exec(text);
    expect((await sh("curl -s --retry 20 --retry-delay 1 --retry-connrefused 127.0.0.1:4100")).output).toBe("up");
    await eventually(async () => (await sh(tail)).output === "hit\n");
    expect((await (await open()).sh("curl -s 127.0.0.1:4100")).exitCode).toBe(7);
    await sh(kill);
    await eventually(() => session.listJobs()[0].status === "exited");
  });

  test("ending one command leaves a job alone", async () => {
    const { call, sh, session } = await place().open();
    await sh("sleep 30 &");
    expect((await call("bash", { command: "sleep 30", timeout: 0.2 })).text).toContain("timed out");
    expect((await sh(`kill -0 ${session.listJobs()[0].pid}`)).exitCode).toBe(0);
  });

  test("commands get signals as outside, and none of theirs ends the sandbox", async () => {
    const { sh } = await place().open();
    expect((await sh("kill -INT $$; echo ignored")).exitCode).toBe(130);
    for (const command of ["kill 0", "kill -9 -1", "kill -9 1 $PPID"]) await sh(command);
    expect((await sh("echo 'it'\"'\"'s' \"$HOME\" | wc -w")).output).toBe("2\n");
  });

  test("output is whole when a program exits at once, and commands at once keep theirs apart", async () => {
    const { sh, call } = await place().open();
    const burst = "node -e 'for (let i = 1; i <= 1500; i++) console.log(i); process.exit()' > /dev/stdout";
    expect((await sh(burst)).output.trim().split("\n")).toHaveLength(1500);
    const words = ["a", "b", "c", "d", "e"];
    const results = await Promise.all(words.map((word) => call("bash", { command: `sleep 0.1; printf ${word}` })));
    expect(results.map(({ text }) => text)).toEqual(words);
  });

  test("a refusal says that the sandbox caused it", async () => {
    const { sh } = await place().open();
    expect((await sh("touch /usr/new")).output).toMatch(/Read-only.*\n\[sandbox\] Only the working directory/);
    expect((await sh("echo Could not resolve host; false")).output).toContain("[sandbox] There is no network");
    expect((await sh("echo Read-only file system")).output).not.toContain("[sandbox]");
  });
});

describeSandbox("a list of domains", () => {
  async function site() {
    const hosts = [];
    const server = createServer((request, response) => {
      hosts.push(request.headers.host);
      request.pipe(response);
    }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    return { hosts, port: server.address().port };
  }

  test("opens those hosts and ports, plainly and by a tunnel, and nothing else", async () => {
    const [allowed, other] = [await site(), await site()];
    const { sh } = await place().open({ sandbox: { allowDomains: [`LocalHost:${allowed.port}`] } });
    for (const curl of ["curl -sSf -d echo", "curl -sSf -d echo --proxytunnel"]) {
      expect((await sh(`${curl} http://localhost:${allowed.port}/`)).output).toBe("echo");
      expect((await sh(`${curl} http://localhost:${other.port}/`)).output).toMatch(/403.*\[sandbox\].*was refused/s);
      expect((await sh(`${curl} --noproxy '' http://127.0.0.1:${allowed.port}/`)).output).toContain("403");
      expect((await sh(`${curl} --noproxy '*' http://localhost:${allowed.port}/`)).exitCode).toBe(7);
    }
    await sh(`curl -s -H 'Host: other.test' http://localhost:${allowed.port}/`);
    expect([new Set(allowed.hosts), other.hosts]).toEqual([new Set([`localhost:${allowed.port}`]), []]);
  });

  test("a wildcard covers neither its own domain nor a look-alike", async () => {
    const { port, hosts } = await site();
    const { sh } = await place().open({ sandbox: { allowDomains: ["*.localhost", "host"] } });
    expect((await sh(`curl -s --noproxy '' http://localhost:${port}/`)).output).toContain("does not allow");
    expect(hosts).toEqual([]);
  });
});

describeSandbox("limits", () => {
  test("/tmp has a size, and the file tools share it without following its links out", async () => {
    const { open, write, home } = place();
    write(`${home}/key`, "private");
    const { sh, call } = await open({ sandbox: { limits: { tmpMb: 2 } } });
    await call("write", { path: "/tmp/a/note", content: "one" });
    expect((await sh(`cat /tmp/a/note; echo two > /tmp/b; ln -s ${home} /tmp/home`)).output).toBe("one");
    expect((await call("read", { path: "/tmp/b" })).text).toContain("two");
    expect((await call("read", { path: "/tmp/home/key" })).text).toContain("outside the sandbox");
    for (const folder of ["/tmp", "/dev/shm"])
      expect((await sh(`head -c 3000000 /dev/zero > ${folder}/big`)).output).toContain("at most 2 MB");
  });

  test("what passes the memory limit is killed, and the rest runs on", async () => {
    const { sh, session } = await place().open({ sandbox: { limits: { memoryMb: 100 } } });
    await sh("sleep 60 &");
    const result = await sh("node -e 'globalThis.kept = Buffer.alloc(130e6, 1); setTimeout(() => {}, 20000)'");
    expect(result).toMatchObject({ exitCode: 137, output: expect.stringContaining("limit of 100 MB") });
    expect(session.listJobs()[0].status).toBe("running");
  });

  test("too many processes are refused or killed, and the next command runs", async () => {
    const { sh, session } = await place().open({ sandbox: { limits: { processes: 20 } } });
    const { output } = await sh("sh -c 'for i in $(seq 30); do sleep 20 & done; wait'");
    expect(output).toMatch(/\[sandbox\].* 20/);
    for (const { id } of session.listJobs()) await session.killJob(id);
    expect((await sh("echo next")).output).toBe("next\n");
  });

  test("a limit that does not exist is refused", async () => {
    await expect(place().open({ sandbox: { limits: { memory: 1 } } })).rejects.toThrow('no limit "memory"');
  });
});
