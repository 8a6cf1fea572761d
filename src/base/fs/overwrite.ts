// No system call replaces a file's content atomically, and a kill can stop even a single `write` between two pages.
// So the writing is done by a process of its own, which finishes whatever becomes of this one.
import { closeSync, constants, fchmodSync, fstatSync, openSync } from "node:fs";
import { PinionError } from "../errors.ts";
import { REGULAR_FILE_FLAGS } from "./temp-file.ts";

// It has the bytes on stdin and the file as descriptor 3. If fewer bytes come than were promised, the sender was killed.
const WRITER = `
const fs = require("node:fs");
const bytes = fs.readFileSync(0);
if (bytes.length !== Number(process.argv[1])) process.exit(1);
const old = fs.readFileSync(3);
let at = 0;
const put = (source, end) => {
  for (at = 0; at < end; ) at += fs.writeSync(3, source, at, end - at, at);
};
try {
  put(bytes, bytes.length);
  fs.ftruncateSync(3, bytes.length);
  fs.fsyncSync(3);
} catch ({ code, message }) {
  fs.ftruncateSync(3, old.length);
  put(old, at === bytes.length ? old.length : Math.min(at, old.length));
  process.stdout.on("error", () => {}).write(JSON.stringify({ code, message }));
}`;

/** Writes into the file itself, and puts the old bytes back if that fails. */
export function overwrite(path: string, data: string | Uint8Array, mode: number | undefined): void {
  const input = typeof data === "string" ? Buffer.from(data) : data;
  const fd = openSync(path, constants.O_RDWR | REGULAR_FILE_FLAGS);
  try {
    if (mode !== undefined && mode !== (fstatSync(fd).mode & 0o7777)) fchmodSync(fd, mode);
    const { spawnSync } = process.getBuiltinModule("node:child_process");
    const apart = { detached: true, windowsHide: true, cwd: "/", env: writerEnvironment() };
    const { error, status, signal, stdout } = spawnSync(process.execPath, ["-e", WRITER, String(input.length)], {
      ...apart,
      input,
      // Whoever waits for this process's stderr to close then also waits for the file.
      stdio: ["pipe", "pipe", "inherit", fd],
    });
    if (error) throw error;
    if (status !== 0) throw new PinionError(`The writer of ${path} ended with ${signal ?? status}. Check the file.`);
    if (stdout.length === 0) return;
    const { code, message } = JSON.parse(stdout.toString());
    throw Object.assign(new Error(message), { code });
  } finally {
    closeSync(fd);
  }
}

/** Plain Node, also in a host that preloads code or is an Electron app. */
function writerEnvironment(): NodeJS.ProcessEnv {
  return { ...process.env, NODE_OPTIONS: "", ELECTRON_RUN_AS_NODE: "1" };
}
