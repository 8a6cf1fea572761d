import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { SessionManager } from "../../src/history/session-manager.ts";
import { bundleModule } from "../support/bundle.ts";
import { scratch } from "../support/scratch.ts";
import { closing, line, open, saved, texts, user } from "./support.ts";

/** Node's arguments for another process that runs `source` with `session` open. */
async function writerProcess(file: string, source: string) {
  const bundle = `${dirname(file)}/history.mjs`;
  await bundleModule("src/history/session-manager.ts", bundle);
  const program = `const { SessionManager } = await import(process.argv[1]); const session = SessionManager.open(process.argv[2]);
    const say = (content) => session.appendMessage({ role: "user", content, timestamp: 1 }); ${source}`;
  return ["--input-type=module", "-e", program, bundle, file];
}

test("the first prompt creates a private file, with all that came before it", () => {
  const { session, file } = saved();
  session.appendModelChange("mock", "m1");
  session.claim();
  expect(existsSync(dirname(file))).toBe(false);
  session.appendMessage(user("prompt"));
  expect(open(file).getEntries()).toEqual(session.getEntries());
  expect([statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777]).toEqual([0o600, 0o700]);
  expect(session.getSessionId()).toMatch(/^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
});

test("a second writer is refused, but may read and fork", () => {
  const { session, file, cwd } = saved("one");
  session.claim();
  const second = open(file);
  expect(() => second.appendMessage(user("intruder"))).toThrow(
    expect.objectContaining({ exitCode: 2, message: expect.stringContaining("--fork") }),
  );
  expect(texts(closing(SessionManager.forkFrom(file, cwd, cwd)))).toEqual(["one"]);
  session.close();
  second.appendMessage(user("two"));
  expect(texts(open(file))).toEqual(["one", "two"]);
});

test("a killed writer loses nothing and frees the session", async () => {
  const { file } = saved("one");
  const child = spawn(
    process.execPath,
    await writerProcess(file, `session.claim(); say("two"); console.log(); process.stdin.resume();`),
  );
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
  const session = open(file);
  expect(() => session.claim()).toThrow("--fork");
  child.kill("SIGKILL");
  await once(child, "close");
  session.appendMessage(user("three"));
  expect(texts(open(file))).toEqual(["one", "two", "three"]);
});

test("an append that runs out of room leaves no trace, and the next one works", async () => {
  const { file } = saved("one");
  const args = await writerProcess(
    file,
    `try { say("x".repeat(1e5)); } catch (error) { console.log(error.message); } say("two");`,
  );
  const { stdout } = spawnSync("/bin/sh", ["-c", 'ulimit -f 8; exec "$@"', "-", process.execPath, ...args]);
  expect(String(stdout)).toContain(`Cannot write the session ${file}: EFBIG`);
  const session = open(file);
  expect([texts(session), session.takeWarnings()]).toEqual([["one", "two"], []]);
});

test("a file that cannot be created is an error, and can be tried again", () => {
  const { session, file, write } = saved();
  const obstacle = write("sessions", "a file");
  expect(() => session.appendMessage(user("lost"))).toThrow(`Cannot write the session ${file}`);
  rmSync(obstacle);
  session.appendMessage(user("kept"));
  expect([texts(session), texts(open(file))]).toEqual([["kept"], ["kept"]]);
});

test("only one of two creators of an id succeeds", async () => {
  const { cwd } = scratch();
  const first = closing(SessionManager.create(cwd, cwd, { id: "job" }));
  await new Promise((resume) => setTimeout(resume, 3));
  const second = closing(SessionManager.create(cwd, cwd, { id: "job" }));
  first.appendMessage(user("first"));
  expect(() => second.appendMessage(user("second"))).toThrow("--fork");
  expect(readdirSync(cwd)).toHaveLength(1);
});

test("another program's entries stop an append until they are adopted", () => {
  const { session, file, ids } = saved("one");
  const foreign = line("f", ids[0], "foreign");
  appendFileSync(file, foreign.slice(0, 90));
  expect(session.catchUp()).toBe(false);
  appendFileSync(file, foreign.slice(90));
  expect(() => session.appendMessage(user("too early"))).toThrow("another program");
  expect([session.catchUp(), session.catchUp()]).toEqual([true, false]);
  session.appendMessage(user("two"));
  expect(texts(open(file))).toEqual(["one", "foreign", "two"]);
});

test("catching up leaves a leaf that was moved where it is", () => {
  const { session, file, ids } = saved("one", "two");
  session.branch(ids[0]);
  appendFileSync(file, line("f", ids[1], "foreign"));
  expect([session.catchUp(), session.getLeafId()]).toEqual([true, ids[0]]);
});

test.each([
  ["deleted", (file) => rmSync(file)],
  ["cut short", (file) => truncateSync(file, 10)],
  ["rewritten", (file) => writeFileSync(file, "x".repeat(5000))],
  [
    "replaced",
    (file) => {
      writeFileSync(`${file}.new`, "");
      renameSync(`${file}.new`, file);
    },
  ],
])("a file that was %s is noticed", (how, change) => {
  const { session, file } = saved("one");
  session.claim();
  change(file);
  expect(() => session.catchUp()).toThrow(how);
  expect(() => session.appendMessage(user("two"))).toThrow("another program");
  expect(texts(session)).toEqual(["one"]);
});
