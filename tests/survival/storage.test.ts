import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, linkSync, mkdirSync, openSync, readdirSync, readSync, utimesSync } from "node:fs";
import { lockSync } from "proper-lockfile";
import { expect, test, vi } from "vitest";
import { tryLock } from "../../src/base/fs/file-lock.ts";
import { discardTempFile } from "../../src/base/fs/temp-file.ts";
import { lockFileSync } from "../../src/config/file-lock.ts";
import { FileStore } from "../../src/history/file-store.ts";
import { SessionManager } from "../../src/index.ts";
import { bundleModule } from "../support/bundle.ts";
import { world } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedSession } from "../support/sdk.ts";
import { project } from "../tools/support.ts";

test("a hard-linked file is whole after a kill in the middle of its write", async () => {
  const { write, path, bytes, cwd } = scratch();
  await bundleModule("src/base/fs/safe-write.ts", path("../safe.mjs"));
  linkSync(write("linked", "old"), path("twin"));
  const script = `import { writeFileSafely } from "../safe.mjs"; await writeFileSafely("linked", Buffer.alloc(3e7, "x"))`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], { cwd });
  const [fd, first, deadline] = [openSync(path("twin"), "r"), Buffer.alloc(1), Date.now() + 25_000];
  // The write is too quick for a timer to catch.
  while (first.toString() !== "x" && Date.now() < deadline) readSync(fd, first, 0, 1, 0);
  child.kill("SIGKILL");
  closeSync(fd);
  await once(child, "close");
  expect(bytes("twin").equals(Buffer.alloc(3e7, "x"))).toBe(true);
});

test("the first write removes the temporary files that kills left in its folder, and no others", async () => {
  const { call, write, path, cwd } = project();
  const live = { path: write(".pinion-2-abc.tmp", "being written"), fd: openSync(path(".pinion-2-abc.tmp"), "r+") };
  expect(tryLock(live.fd)).toBe(true);
  const [abandoned, users] = [write(".pinion-1-abc.tmp", "half"), write(".pinion-notes.tmp", "mine")];
  await call("write", { path: "a", content: "new" });
  expect([abandoned, users, live.path].map(existsSync)).toEqual([false, true, true]);
  discardTempFile(live);
  expect(readdirSync(cwd)).toEqual([".pinion-notes.tmp", "a"]);
});

test("the lock on settings keeps out Pi's library, takes over a stale lock, and knows when it was taken over", () => {
  const path = scratch().path("settings.json");
  const lockAsPi = () => lockSync(path, { realpath: false });
  const age = () => utimesSync(`${path}.lock`, 1, 1);
  mkdirSync(`${path}.lock`);
  age();
  const lock = lockFileSync(path);
  expect(lockAsPi).toThrow("already being held");
  lock.assertHeld();
  age();
  const unlock = lockAsPi();
  expect(lock.assertHeld).toThrow("took its lock");
  lock.release();
  expect(existsSync(`${path}.lock`)).toBe(true);
  unlock();
});

test("a message that could not be stored is not announced as finished", async () => {
  const { session, events } = await scriptedSession([
    () => {
      vi.spyOn(session.sessionManager, "appendMessage").mockImplementation(() => {
        throw new Error("ENOSPC");
      });
      return "Hello.";
    },
  ]);
  await session.prompt("Hi.").catch(() => {});
  const finished = events.filter(({ type }) => type === "message_end").map(({ message }) => message.role);
  expect([finished.at(-1), events.at(-1).result]).toMatchObject(["user", { status: "failed", error: "ENOSPC" }]);
});

test("a run waits for the disk once, and fails if the disk does", async () => {
  const { cwd, path } = scratch();
  const { session, events } = await scriptedSession(["One.", "Two."], {
    sessionManager: SessionManager.create(cwd, path("sessions")),
  });
  const sync = vi.spyOn(FileStore.prototype, "sync");
  await session.prompt("Hi.");
  expect([sync.mock.calls.length, events.at(-1).result.status]).toEqual([1, "completed"]);
  sync.mockRejectedValueOnce(new Error("EIO"));
  await session.prompt("Again.").catch(() => {});
  expect(events.at(-1).result).toMatchObject({ status: "failed", error: "EIO" });
});

test("a long fork is whole, or leaves no file when the disk fills", async () => {
  const w = await world(["ok"]);
  const source = SessionManager.create(w.cwd, w.path("source"));
  for (let n = 0; n < 450; n++)
    source.appendMessage({ role: "user", content: `${n} ${"x".repeat(500)}`, timestamp: n });
  source.close();
  const fork = `pinion -p go --fork ${source.getSessionFile()}`;
  expect([(await w.shell(`ulimit -f 200; ${fork}`)).code, w.sessionFiles()]).toEqual([1, []]);
  expect((await w.shell(fork)).code).toBe(0);
  expect(SessionManager.open(w.sessionFiles()[0]).getEntries().slice(0, 450)).toEqual(source.getEntries());
});
