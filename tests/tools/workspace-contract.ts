import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Workspace } from "../../src/workspace/workspace.ts";
import { scratch } from "../support/scratch.ts";

type Opened = { workspace: Workspace; cwd: string };

/** What every workspace must do. `create` is offered a folder on this disk, and names the one that it may change. */
export function workspaceContract(name: string, create: (cwd: string) => Opened | Promise<Opened>) {
  async function open() {
    const { workspace, cwd } = await create(scratch().cwd);
    async function sh(script, { signal, onOutput } = {}) {
      const result = { stdout: "", stderr: "" };
      const { exitCode } = await workspace.spawn("sh", ["-c", script], {
        cwd,
        env: { PATH: process.env.PATH, GIVEN: "yes" },
        signal,
        onStdout(data) {
          result.stdout += data;
          onOutput?.();
        },
        onStderr(data) {
          result.stderr += data;
        },
      });
      const code = await exitCode;
      return { ...result, exitCode: code };
    }
    async function read(path) {
      const chunks = [];
      for await (const chunk of workspace.read(path)) chunks.push(chunk);
      return Buffer.concat(chunks);
    }
    return { workspace, sh, read, at: (file) => join(cwd, file) };
  }

  describe(`${name} as a workspace`, () => {
    test("reads back the bytes that it wrote", async () => {
      const { workspace, read, at } = await open();
      const bytes = Buffer.alloc(1_500_000, Buffer.from([0, 255, 10, 7, 13]));
      await workspace.mkdir(at("a/b"));
      await workspace.writeFile(at("a/b/c"), bytes);
      expect((await read(at("a/b/c"))).equals(bytes)).toBe(true);
      expect(await workspace.stat(at("a/b/c"))).toEqual({
        kind: "file",
        size: bytes.length,
        changedAt: expect.any(Number),
      });
      expect(await workspace.readdir(at("a"))).toEqual(["b"]);
    });

    test("tells folders, pipes and missing paths apart", async () => {
      const { workspace, sh, at } = await open();
      await sh("mkfifo pipe");
      const found = await Promise.all([".", "pipe", "none", "pipe/none"].map((path) => workspace.stat(at(path))));
      expect(found.map((info) => info?.kind)).toEqual(["directory", "special", undefined, undefined]);
    });

    test("a write keeps the mode and the links", async () => {
      const { workspace, sh, at } = await open();
      await sh("echo old > a; chmod 750 a; ln a hard; ln -s a soft");
      await workspace.writeFile(at("soft"), "new");
      expect((await sh("test -L soft && cat hard && ls -l a")).stdout).toMatch(/^new-rwxr-x---/);
    });

    test("removes a file, an empty folder, or a link and not its target", async () => {
      const { workspace, sh, at } = await open();
      await sh("mkdir empty full; touch file full/kept; ln -s full link; ln -s none dangling");
      for (const name of ["file", "empty", "link", "dangling", "missing", "missing/too"])
        await workspace.remove(at(name));
      await expect(workspace.remove(at("full"))).rejects.toThrow();
      expect((await sh("ls . full")).stdout).toBe(".:\nfull\n\nfull:\nkept\n");
    });

    test("spawn gives a handle while the program runs, and a process tree can be killed", async () => {
      const { workspace, at } = await open();
      const stop = new AbortController();
      const options = { cwd: at("."), env: workspace.env, signal: stop.signal, onStdout() {}, onStderr() {} };
      const { tree, exitCode } = await workspace.spawn("sleep", ["30"], options);
      if (!tree) {
        stop.abort(new Error("enough"));
        return expect(exitCode).rejects.toThrow("enough");
      }
      expect(tree.isRunning()).toBe(true);
      await tree.kill();
      expect([await exitCode, tree.isRunning()]).toEqual([137, false]);
    });

    test("a program gets only the given environment, and a closed stdin", async () => {
      const { sh } = await open();
      const result = await sh('cat; echo "$GIVEN$VITEST"; echo oops >&2; exit 3');
      expect(result).toEqual({ stdout: "yes\n", stderr: "oops\n", exitCode: 3 });
      expect((await sh("kill -9 $$")).exitCode).toBe(137);
    });

    test("an abort stops the children and rejects with its reason", async () => {
      const { sh } = await open();
      const stop = new AbortController();
      const onOutput = () => stop.abort(new Error("enough"));
      const running = sh("(sleep 0.3; touch survived) & echo started; wait", { signal: stop.signal, onOutput });
      await expect(running).rejects.toThrow("enough");
      await expect(sh("touch started", { signal: stop.signal })).rejects.toThrow("enough");
      expect((await sh("sleep 0.5; ls")).stdout).toBe("");
    });

    test("its programs can read a spill file, and other users cannot", async () => {
      const { workspace, sh } = await open();
      const spill = workspace.createSpillFile();
      spill.append(Buffer.from("kept"));
      spill.close();
      const { stdout } = await sh(`f='${spill.path}'; cat "$f"; ls -l "$f"; rm "$f"`);
      expect(stdout).toMatch(/^kept-rw-------/);
    });
  });
}
