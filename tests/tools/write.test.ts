import { execFileSync, spawnSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  closeSync,
  linkSync,
  lstatSync,
  openSync,
  readdirSync,
  statSync,
  symlinkSync,
} from "node:fs";
import native from "fs-native-extensions";
import { expect, test } from "vitest";
import { writeFileSafelySync } from "../../src/base/fs/safe-write.ts";
import { bundleModule } from "../support/bundle.ts";
import { describeWith, smallDisk } from "../support/needs.ts";
import { project } from "./support.ts";

test("a write keeps the mode and the owner", async () => {
  const { call, write, read } = project();
  const path = write("a", "old");
  if (process.getuid() === 0) chownSync(path, 1234, 1234);
  chmodSync(path, 0o764);
  const { mode, uid, gid } = statSync(path);
  await call("write", { path: "a", content: "new" });
  expect([read("a"), statSync(path)]).toMatchObject(["new", { mode, uid, gid }]);
  writeFileSafelySync(path, "secret", { mode: 0o600 });
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test("a dangling link stays a link", async () => {
  const { call, path, read } = project();
  symlinkSync("target", path("link"));
  await call("write", { path: "link", content: "new" });
  expect([lstatSync(path("link")).isSymbolicLink(), read("target")]).toEqual([true, "new"]);
});

test("a read-only file, a pipe and a folder are refused", async () => {
  const { call, write, path, read } = project();
  chmodSync(write("d/locked", "old"), 0o444);
  execFileSync("mkfifo", [path("pipe")]);
  await expect(call("write", { path: "d/locked", content: "" })).rejects.toThrow("read-only");
  for (const path of ["pipe", "d"]) await expect(call("write", { path, content: "" })).rejects.toThrow("regular file");
  expect(read("d/locked")).toBe("old");
});

test("a write that runs out of room leaves the files whole, and no litter", async () => {
  const { write, read, path, cwd } = project();
  await bundleModule("src/base/fs/safe-write.ts", path("../safe.mjs"));
  write("plain", "old");
  linkSync(write("linked", "old"), path("twin"));
  const script = `import * as safe from "../safe.mjs";
    for (const name of ["plain", "linked", "new"]) for (const write of [safe.writeFileSafely, safe.writeFileSafelySync])
      try { await write(name, "x".repeat(200000)) } catch (error) { console.log(error.code) }`;
  const limited = 'ulimit -f 16; "$0" --input-type=module -e "$1"';
  const { stdout } = spawnSync("sh", ["-c", limited, process.execPath, script], { cwd, encoding: "utf8" });
  expect(stdout).toBe("EFBIG\n".repeat(6));
  expect([read("plain"), read("twin"), readdirSync(cwd)]).toEqual(["old", "old", ["linked", "plain", "twin"]]);
});

test("changes to one file apply in the order of the calls, by whatever name", async () => {
  const { call, edit, write, read, path } = project();
  linkSync(write("a", "0"), path("hard"));
  symlinkSync("a", path("soft"));
  await Promise.all([edit("a", "0", "1"), call("write", { path: "hard", content: "2" }), edit("soft", "2", "3")]);
  expect(read("a")).toBe("3");
});

describeWith(smallDisk(), "a full disk", () => {
  test("files stay whole, also when a hard-linked one is half overwritten", async () => {
    const { path, cwd } = project();
    await bundleModule("src/base/fs/safe-write.ts", path("../safe.mjs"));
    // 40 KB fit once, as the temporary file, but not again in the linked file itself.
    const script = `import { writeFileSafely } from "../safe.mjs";
    for (const [name, size] of [["plain", 99000], ["new", 99000], ["linked", 40000]])
      await writeFileSafely(name, "x".repeat(size)).catch((error) => console.log(error.code));`;
    const steps = `mount -t tmpfs -o size=64k tmpfs "$2" && cd "$2" && echo one >plain && echo two >linked && ln linked twin &&
    "$0" --input-type=module -e "$1" && cat plain twin && ls -A`;
    const { stdout } = spawnSync("unshare", ["-rm", "sh", "-c", steps, process.execPath, script, cwd], {
      encoding: "utf8",
    });
    expect(stdout.trim().split("\n")).toEqual(["ENOSPC", "ENOSPC", "ENOSPC", "one", "two", "linked", "plain", "twin"]);
  });
});

test("text that was read in the wrong encoding is not written back, nor is half of a character", async () => {
  const { call, write, bytes, read } = project();
  write("gbk", Buffer.from("c4e3bac3", "hex"));
  await expect(call("write", { path: "gbk", content: "\ufffd\ufffd!" })).rejects.toThrow('"encoding"');
  await expect(call("write", { path: "gbk", content: "\ud83d" })).rejects.toThrow("half of a character");
  expect(bytes("gbk").toString("hex")).toBe("c4e3bac3");
  for (const content of ["\ufffd", "\ufffd again"]) await call("write", { path: "meant", content });
  expect(read("meant")).toBe("\ufffd again");
});

test.runIf(process.platform === "linux")("a write keeps the access list and the attributes", async ({ skip }) => {
  const { call, write, path, cwd } = project();
  const withFile = (name, use) => {
    const fd = openSync(path(name), "r");
    try {
      return use(fd);
    } finally {
      closeSync(fd);
    }
  };
  // user::rw-, user:1234:rw-, group::---, mask::rw-, other::---
  const list = Buffer.from(
    "0200000001000600ffffffff02000600d204000004000000ffffffff10000600ffffffff20000000ffffffff",
    "hex",
  );
  for (const name of ["listed", "plain"]) write(name, "old");
  try {
    withFile("listed", (fd) => native.setAttrSync(fd, "system.posix_acl_access", list));
    withFile("listed", (fd) => native.setAttrSync(fd, "user.origin", "shop"));
    withFile(cwd, (fd) => native.setAttrSync(fd, "system.posix_acl_default", list));
  } catch {
    skip("This file system has no access lists.");
  }
  const state = () =>
    ["listed", "plain"].map((name) => [
      statSync(path(name)).mode,
      withFile(name, (fd) =>
        native
          .listAttrsSync(fd)
          .sort()
          .map((key) => native.getAttrSync(fd, key)),
      ),
    ]);
  const [before, { ino }] = [state(), statSync(path("listed"))];
  for (const name of ["listed", "plain"]) await call("write", { path: name, content: "new" });
  expect([state(), statSync(path("listed")).ino === ino]).toEqual([before, false]);
});
