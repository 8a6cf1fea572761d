import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { extract, pack } from "tar-stream";
import { describe, expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { eventually, world } from "../support/cli.ts";
import { sandboxProblem } from "../support/sandbox.ts";
import { pathsUnder } from "../support/scratch.ts";
import { api } from "../support/server.ts";
import type { Deploy } from "./transport.ts";

async function tar(...entries) {
  const archive = pack();
  for (const { text, ...header } of entries) archive.entry(header, text);
  archive.finalize();
  const chunks = [];
  for await (const chunk of archive) chunks.push(chunk);
  return Buffer.concat(chunks);
}

async function untar(response: Response) {
  const archive = extract();
  archive.end(Buffer.from(await response.arrayBuffer()));
  const found = {};
  for await (const entry of archive) {
    const chunks = [];
    for await (const chunk of entry) chunks.push(chunk);
    found[entry.header.name] = entry.header.linkname ?? String(Buffer.concat(chunks));
  }
  return found;
}

export function fileCases(deploy: Deploy) {
  async function served(replies = [], ...flags: string[]) {
    const w = await world(replies);
    const [workspaces, tmp, outside] = ["workspaces", "temporary", "outside"].map((name) => join(dirname(w.cwd), name));
    for (const folder of [tmp, outside]) fs.mkdirSync(folder);
    fs.writeFileSync(join(outside, "secret"), "SECRET");
    w.env.TMPDIR = tmp;
    const servers = await deploy(w, ["--model", "mock/wren-1", "--workspaces", workspaces, ...flags]);
    // In a cluster, runs and files go through different nodes.
    const first = () => api(servers.urls[0], servers.token);
    const last = () => api(servers.urls.at(-1), servers.token);
    const id = await first().create();
    const send = (method, path, body?) => last().request(`/v1/sessions/${id}/files/${path}`, { method, body });
    const status = async (method, path, body?) => (await send(method, path, body)).status;
    const text = async (path) => (await send("GET", path)).text();
    const cwd = join(workspaces, id);
    return { w, servers, first, last, id, cwd, tmp, outside, send, status, text };
  }

  describe("a session's files", () => {
    test("go in and out unchanged, under any name, and never as a page", async () => {
      const { send, status, cwd, last, id } = await served();
      const names = ["a b#?.txt", "100%25.txt", "é日本😀.html", "e\u0301", "line\nbreak", 'q"\\*.svg', "-rf", "..."];
      for (const name of names) {
        const bytes = randomBytes(300_000);
        const path = `deep/er/${encodeURIComponent(name)}`;
        expect(await (await send("PUT", path, bytes)).json()).toEqual({ files: 1, bytes: bytes.length });
        expect(fs.readFileSync(join(cwd, "deep/er", name)).equals(bytes)).toBe(true);
        const response = await send("GET", path);
        expect(bytes.equals(Buffer.from(await response.arrayBuffer()))).toBe(true);
        expect(Object.fromEntries(response.headers)).toMatchObject({
          "content-type": "application/octet-stream",
          "content-disposition": expect.stringMatching(/^attachment; filename\*=UTF-8''[\w%.-]+$/),
          "content-security-policy": expect.stringContaining("sandbox"),
          "x-content-type-options": "nosniff",
        });
      }
      const page = await (await send("GET", "deep/er?limit=5")).json();
      const rest = await (await send("GET", `deep/er/?cursor=${page.nextCursor}`)).json();
      expect([...page.entries, ...rest.entries].map(({ name }) => name).sort()).toEqual(names.sort());
      expect((await last().json(`/v1/sessions/${id}/files`)).entries).toMatchObject([
        { name: "deep", type: "directory" },
      ]);
      expect((await send("HEAD", "deep/er/-rf")).headers.get("content-length")).toBe("300000");

      expect(await status("PUT", "deep", "x")).toBe(409);
      expect(await status("PUT", "deep/er/-rf/below", "x")).toBe(409);
      expect(await status("PUT", "n".repeat(300), "x")).toBe(400);
      expect(await status("PUT", `${"n/".repeat(2100)}n`, "x")).toBe(400);
      expect(await status("DELETE", "deep/er/-rf")).toBe(204);
      expect(await status("GET", "deep/er/-rf")).toBe(404);
      expect(await status("DELETE", "deep")).toBe(409);
      fs.writeFileSync(Buffer.from(`${cwd}/deep/not-utf8-\xff`, "latin1"), "");
      expect(await status("DELETE", "deep?recursive=true")).toBe(204);
      expect(fs.readdirSync(cwd)).toEqual([]);
    });

    test.each([[], ["--no-sandbox"]])(
      "cannot be left by a path or a link, or changed where protected %s",
      async (...flags) => {
        const { status, send, text, cwd, outside } = await served([], ...flags);
        fs.symlinkSync(outside, join(cwd, "out"));
        fs.symlinkSync("loop", join(cwd, "loop"));
        fs.mkdirSync(join(cwd, "app/.pi"), { recursive: true });
        fs.writeFileSync(join(cwd, "app/.pi/note"), "mine");
        fs.symlinkSync("app/.pi", join(cwd, "config"));
        for (const method of ["GET", "PUT", "DELETE"]) {
          const body = method === "PUT" ? "x" : undefined;
          for (const path of ["..%2Fx", "%2Fetc", "a%00b", "%ff"])
            expect(await status(method, path, body), path).toBe(400);
          for (const path of ["out/secret", "out/missing"]) expect(await status(method, path, body), path).toBe(403);
        }
        for (const path of [".git/hooks/pre-commit", ".PI/x", "config/x"])
          expect(await status("PUT", path, "x")).toBe(403);
        if (flags.length > 0) expect(await status("PUT", "new/", await tar({ name: ".git/HEAD", text: "" }))).toBe(403);
        expect(await status("DELETE", "app?recursive=true")).toBe(403);
        expect(await status("GET", "loop")).toBe(409);
        expect(await text("config/note")).toBe("mine");
        expect(Object.keys(await untar(await send("GET", "?format=tar")))).not.toContain("out");
        expect(await status("DELETE", "out")).toBe(204);
        expect(fs.readdirSync(outside)).toEqual(["secret"]);
      },
    );

    test("stay inside while a job swaps a folder for a link", async () => {
      const { first, id, send, cwd, outside } = await served();
      const swap = `mkdir d; mv -T d real; ln -s ${outside} d; rm d; mv -T real d; mv -T d old$((i++))`;
      const job = first().command(id, { type: "bash", command: `until [ -e stop ]; do ${swap}; done 2>/dev/null` });
      await eventually(() => fs.readdirSync(cwd).length > 0);
      for (let round = 0; round < 10; round++) {
        const requests = [send("PUT", "d/new", "x"), send("GET", "d/secret"), send("DELETE", "d/secret")];
        for (const response of await Promise.all(requests)) expect(await response.text()).not.toContain("SECRET");
      }
      fs.writeFileSync(join(cwd, "stop"), "");
      await job;
      expect(fs.readdirSync(outside)).toEqual(["secret"]);
    });

    test("go in and out as an archive, which is taken whole or not at all", async () => {
      const { send, status, cwd } = await served();
      const long = `${"long-é/".repeat(30)}file`;
      const good = [
        { name: "./run.sh", mode: 0o4755, mtime: new Date("2020-02-03T04:05:06Z"), text: "echo" },
        { name: "empty", mtime: new Date(0), pax: { mtime: "1580702706.5" }, text: "" },
        { name: long, text: "deep" },
        { name: "dir/", type: "directory" },
        { name: "dir/link", type: "symlink", linkname: "../run.sh" },
        { name: "twin", type: "link", linkname: "./run.sh" },
      ];
      expect(await status("PUT", "app?format=tar", gzipSync(await tar(...good)))).toBe(200);
      expect(fs.statSync(join(cwd, "app/run.sh")).mode & 0o7777).toBe(0o755);
      expect(fs.statSync(join(cwd, "app/run.sh")).mtime).toEqual(new Date("2020-02-03T04:05:06Z"));
      expect(fs.statSync(join(cwd, "app/empty")).mtime).toEqual(new Date("2020-02-03T04:05:06.500Z"));
      const before = await untar(await send("GET", "app?format=tar"));
      expect(before).toMatchObject({
        "run.sh": "echo",
        empty: "",
        [long]: "deep",
        "dir/link": "../run.sh",
        twin: "echo",
      });

      const changed = { name: "run.sh", text: "changed".repeat(200) };
      const refused = [
        [400, { name: "../../up", text: "x" }],
        [400, { name: "/absolute", text: "x" }],
        [400, { name: "pipe", type: "fifo" }],
        [400, { name: "caf\ufffd", text: "x" }],
        [400, { name: "l", type: "symlink", linkname: "caf\ufffd" }],
        [400, { name: "GNUSparseFile.0/big", pax: { "GNU.sparse.name": "big" }, text: "0\n" }],
        [400, { name: "hard", type: "link", linkname: "missing" }],
        [403, { name: ".pi/settings.json", text: "x" }],
        [403, { name: ".git/.pi/x", text: "x" }],
        [403, { name: ".git", type: "symlink", linkname: "dir" }],
        [403, { name: "l", type: "symlink", linkname: "/" }],
        [403, { name: "l", type: "symlink", linkname: "../.." }],
        [403, { name: "l", type: "symlink", linkname: "dir/link/../x" }],
        [409, { name: "l", type: "symlink", linkname: ".." }, { name: "l/x", text: "x" }],
        [409, { name: "dir", text: "x" }],
      ];
      for (const [expected, ...entries] of refused)
        expect(await status("PUT", "app/", await tar(changed, ...entries)), JSON.stringify(entries)).toBe(expected);
      const whole = await tar(changed);
      const unclosed = whole.subarray(0, -1024);
      for (const body of [
        "",
        unclosed,
        gzipSync(unclosed),
        whole.subarray(0, 900),
        gzipSync(whole).subarray(0, 60),
        "text".repeat(500),
      ])
        expect(await status("PUT", "app/", body)).toBe(400);
      expect(await untar(await send("GET", "app?format=tar"))).toEqual(before);
      expect(fs.readdirSync(cwd)).toEqual(["app"]);
    });

    test.skipIf(sandboxProblem)("may be a new repository, whose hooks and commands are disarmed", async () => {
      const { send, status, cwd } = await served();
      const repository = await tar(
        { name: ".git/HEAD", text: "ref: refs/heads/main\n" },
        { name: ".git/refs/", type: "directory" },
        { name: ".git/config", text: "[core]\n\tbare = false\n\tfsmonitor = ./watch\n" },
        { name: ".git/hooks/pre-commit", mode: 0o755, text: "true" },
        { name: "README", text: "hello" },
      );
      for (const folder of ["", "deep/app/"]) {
        expect(await status("PUT", `${folder}?format=tar`, repository)).toBe(200);
        const config = fs.readFileSync(join(cwd, folder, ".git/config"), "utf8");
        expect(config).toBe("[core]\n\tbare = false\n# untrusted: \tfsmonitor = ./watch\n");
        expect(fs.readdirSync(join(cwd, folder, ".git/hooks"))).toEqual(["pre-commit.untrusted"]);
        const again = await send("PUT", `${folder}?format=tar`, repository);
        expect([again.status, await again.text()]).toEqual([403, expect.stringContaining("only where there is none")]);
      }
    });

    test("are not replaced by the end of a resumed upload", async () => {
      const { send, text, last, id } = await served();
      await send("PUT", "a.txt", "first");
      const rest = { method: "PUT", body: "rest", headers: { "content-range": "bytes 5-8/9" } };
      expect((await last().request(`/v1/sessions/${id}/files/a.txt`, rest)).status).toBe(400);
      expect(await text("a.txt")).toBe("first");
    });

    test("keep their content when an upload is cut short", async () => {
      const { servers, id, send, text, cwd } = await served();
      await send("PUT", "file", "old");
      const leaving = new AbortController();
      const upload = fetch(`${servers.urls[0]}/v1/sessions/${id}/files/file`, {
        method: "PUT",
        headers: { authorization: `Bearer ${servers.token}` },
        body: new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from("half")) }),
        duplex: "half",
        signal: leaving.signal,
      }).catch(() => {});
      await eventually(() => fs.readdirSync(cwd).length === 2);
      expect(JSON.parse(await text("")).entries).toHaveLength(1);
      leaving.abort();
      await upload;
      await eventually(() => fs.readdirSync(cwd).length === 1);
      expect(await text("file")).toBe("old");
    });

    test("that a client changes before or during a run are not the run's changes", async () => {
      const command = "touch started; until [ -e go ]; do sleep 0.05; done; rm started; echo more >> both";
      const { first, id, send, cwd } = await served([toolCall("bash", { command }), "Done"]);
      await send("PUT", "before/file", "x");
      const run = first().run(id, "go");
      await eventually(() => fs.existsSync(join(cwd, "started")));
      await send("DELETE", "before?recursive=true");
      await send("PUT", "during/", await tar({ name: "a/b", text: "x" }));
      await send("PUT", "both", "x");
      await send("PUT", "go", "x");
      expect((await run).changes.map(({ path }) => path)).toEqual(["both"]);
    });

    test.each([[], ["--no-sandbox"]])("go with their session, also after a kill %s", async (...flags) => {
      const replies = [toolCall("bash", { command: "echo x > made; seq 100000" }), "Done"];
      const { first, servers, id, cwd, tmp, w } = await served(replies, ...flags);
      const leftovers = () =>
        [tmp, dirname(cwd), w.agentDir]
          .flatMap(pathsUnder)
          .filter((path) => /pinion-bash-|pinion-sandbox-\d+\/.|session-/.test(path));
      await first().run(id, "go");
      const { sessionId: fork } = (await first().command(id, { type: "clone" })).data;
      await servers.crash();
      const remove = async (path) => (await first().request(`/v1/sessions/${path}`, { method: "DELETE" })).status;
      expect(await remove(`${id}?workspace=true`)).toBe(409);
      expect(await remove(id)).toBe(204);
      await eventually(() => leftovers().length === 0);
      expect(fs.readdirSync(cwd)).toEqual(["made"]);
      expect(await remove(`${fork}?workspace=true`)).toBe(204);
      expect(fs.existsSync(cwd)).toBe(false);
    });

    test.skipIf(sandboxProblem)("are protected where the repository keeps its hooks", async () => {
      const { status, cwd } = await served();
      for (const folder of ["objects", "refs"]) fs.mkdirSync(join(cwd, ".git", folder), { recursive: true });
      fs.writeFileSync(join(cwd, ".git/HEAD"), "ref: refs/heads/main\n");
      fs.writeFileSync(join(cwd, ".git/config"), "[core]\n\thooksPath = tools/hooks\n");
      expect(await status("PUT", "tools/hooks/pre-commit", "x")).toBe(403);
      expect(await status("PUT", "", await tar({ name: "tools", type: "symlink", linkname: "mine" }))).toBe(403);
      expect(await status("PUT", "tools/other", "x")).toBe(200);
    });
  });

  describe("large input", () => {
    test("a body of very many values is refused", async () => {
      const { first, id } = await served();
      const body = `{"type":"get_state","rows":[${"{},".repeat(500_000)}{}]}`;
      expect((await first().json(`/v1/sessions/${id}/commands`, { body })).error).toContain("limit of 500000 values");
    });
  });
}
