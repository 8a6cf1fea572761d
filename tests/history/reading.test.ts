import { appendFileSync, lstatSync, readFileSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { exportJsonl } from "../../src/export/jsonl.ts";
import { buildSessionContext, parseSessionEntries, SessionManager } from "../../src/history/session-manager.ts";
import { scratch } from "../support/scratch.ts";
import { assistant, closing, fixture, line, open, saved, texts, user } from "./support.ts";

const CONTEXT = ["A greeting.", "Which port?", "Port 8080.", "The port is taken."];
const HEADER = `${fixture(3).split("\n")[0]}\n`;
const savedAs = {
  "plain text": (text: string) => text,
  "a BOM, CRLF and blank lines": (text: string) => `\ufeff\r\n${text.replaceAll("\n", "\r\n\r\n")}`,
  "no final line feed": (text: string) => text.trim(),
  "UTF-16": (text: string) => Buffer.from(`\ufeff${text}`, "utf16le"),
};

test.each([1, 2, 3].flatMap((version) => Object.keys(savedAs).map((form) => [version, form])))(
  "version %i with %s opens whole and continues",
  (version, form) => {
    const { write, bytes, path } = scratch();
    symlinkSync(write("real.jsonl", savedAs[form](fixture(version))), path("link.jsonl"));
    const before = bytes("real.jsonl");
    const session = open(path("link.jsonl"));
    expect([texts(session), session.buildSessionContext().thinkingLevel]).toEqual([CONTEXT, "high"]);
    expect(session.buildSessionContext().messages.at(-1).role).toBe("custom");
    expect(bytes("real.jsonl")).toEqual(before);
    session.claim();
    session.appendMessage(user("more"));
    const again = open(path("real.jsonl"));
    expect([again.getEntries(), again.takeWarnings()]).toEqual([session.getEntries(), []]);
    expect(again.getEntryCount()).toBe(fixture(version).trim().split("\n").length);
    expect(() => again.claim()).toThrow("--fork");
    expect(lstatSync(path("link.jsonl")).isSymbolicLink()).toBe(true);
  },
);

test.each([
  ["notes\nmore notes\n", "not a session file"],
  ['{"name":"package"}', "not a session file"],
  ['{"type":"session","version":4,"id":"x"}\n', "version 4"],
])("%j is refused and left alone", (content, cause) => {
  const { write, read, cwd } = scratch();
  expect(() => open(write("file", content))).toThrow(cause);
  expect(read("file")).toBe(content);
  expect(() => open(cwd)).toThrow("not a regular file");
});

test.each([undefined, "", "\n"])("a missing or empty file starts a session there (%j)", (content) => {
  const { write, path } = scratch();
  if (content !== undefined) write("new.jsonl", content);
  open(path("new.jsonl")).appendMessage(user("one"));
  expect(texts(open(path("new.jsonl")))).toEqual(["one"]);
});

test("a line that is cut anywhere costs only itself", () => {
  const prompts = ["a", "b", "c", "d"];
  const { file, read, write } = saved(...prompts);
  const lines = read(file).trim().split("\n");
  fc.assert(
    fc.property(fc.nat(4), fc.integer({ min: 1, max: 100 }), (index, length) => {
      const session = SessionManager.open(write(file, lines.with(index, lines[index].slice(0, length)).join("\n")));
      expect(session.takeWarnings()).toEqual([`${file}: line ${index + 1} is damaged and was skipped.`]);
      session.appendMessage(user("e"));
      session.close();
      const again = SessionManager.open(file);
      expect(texts(again)).toEqual([...prompts.filter((_, at) => at + 1 !== index), "e"]);
      expect(again.getBranch().map(({ parentId }) => parentId)).toEqual([
        null,
        ...again
          .getBranch()
          .slice(0, -1)
          .map(({ id }) => id),
      ]);
    }),
    { seed: 1 },
  );
});

test.each([
  ["is cut off", (lines: string[]) => lines.with(2, lines[2].slice(0, -20)), ["three", "four"]],
  ["is lost", (lines: string[]) => lines.with(2, "\0\0"), ["three", "four"]],
  ["is lost with its child", (lines: string[]) => lines.toSpliced(2, 2, "\0\0"), ["four"]],
])("a compaction whose first kept entry %s keeps the rest, also in each copy", (_, damage, rest) => {
  const { session, ids, file, write, path, cwd } = saved("one", "two", "three", "four");
  const leaf = session.appendCompaction("summary", ids[1], 1);
  const damaged = write("damaged.jsonl", damage(readFileSync(file, "utf8").split("\n")).join("\n"));
  const source = closing(SessionManager.open(damaged, path("copies")));
  const copies = [
    closing(SessionManager.forkFrom(damaged, cwd, path("copies"))),
    closing(source.branchOff(leaf)),
    closing(source.copyOf(source)),
    open(exportJsonl(source, "export.jsonl", cwd)),
  ];
  for (const each of [source, ...copies]) expect(texts(each)).toEqual(["summary", ...rest]);
});

test("a later warning counts the lines that were appended here", () => {
  const { session, file } = saved("one", "two");
  appendFileSync(file, "rubbish\n");
  session.catchUp();
  expect(session.takeWarnings()).toEqual([expect.stringContaining("line 4 ")]);
});

test("cycles and repeated ids lose no message", () => {
  const content = HEADER + line("a", "b", "one") + line("b", "a", "two") + line("b", "b", "three");
  expect(texts(open(scratch().write("s.jsonl", content)))).toEqual(["one", "two", "three"]);
});

test("a repeated line does not rewind the conversation", () => {
  const first = line("a", null, "one");
  const content = HEADER + first + line("b", "a", "two") + first;
  expect(texts(open(scratch().write("s.jsonl", content)))).toEqual(["one", "two"]);
});

test("no value in any field breaks a reader", async () => {
  const { write, cwd } = scratch();
  await fc.assert(
    fc.asyncProperty(fc.nat(14), fc.nat(), fc.jsonValue({ maxDepth: 2 }), async (index, pick, value) => {
      const records = parseSessionEntries(fixture(3));
      const target = records[index + 1].message ?? records[index + 1];
      target[Object.keys(target)[pick % Object.keys(target).length]] = value;
      const session = SessionManager.open(write("s.jsonl", records.map((record) => JSON.stringify(record)).join("\n")));
      expect(session.getEntryCount() + session.takeWarnings().length).toBe(15);
      expect(texts(session).filter((text) => typeof text !== "string")).toEqual([]);
      expect(session.getTree().length).toBeGreaterThan(0);
      expect(await SessionManager.listAll(cwd)).toHaveLength(1);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("the old part of a long session is read on demand, with the same result", () => {
  const { session, file, read, write, ids } = saved("first", "damaged later");
  session.appendSessionInfo("Long");
  const fork = session.appendThinkingLevelChange("high");
  session.appendThinkingLevelChange("low");
  session.branch(fork);
  session.appendMessage(user("x".repeat(5_000_000)));
  session.appendCompaction("summary", session.appendMessage(assistant("kept")), 1);
  write(file, read(file).replace('"damaged later"', "damaged"));
  const long = open(file);
  expect(long.buildSessionContext()).toEqual(session.buildSessionContext());
  expect([long.buildSessionContext().thinkingLevel, long.findLatest("session_info").parentId]).toEqual([
    "high",
    ids[0],
  ]);
  expect(long.getSessionName()).toBe("Long");
  expect(buildSessionContext(long.getEntries())).toEqual(session.buildSessionContext());
  expect(long.takeWarnings()).toEqual([expect.stringContaining("line 3 ")]);
});

test("a long session goes on without its older entries, and numbers its lines when it must", () => {
  const { session, file, ids } = saved("first", "x".repeat(5_000_000), "recent");
  session.appendCompaction("summary", session.appendMessage(assistant("kept")), 1);
  session.close();
  const long = open(file);
  expect([texts(long), long.getSessionName()]).toEqual([["summary", "kept"], undefined]);
  // An entry gets a long id only while older ones are unread.
  expect(long.appendMessage(user("more"))).toHaveLength(36);
  appendFileSync(file, "rubbish\n");
  long.catchUp();
  expect(long.takeWarnings()).toEqual([expect.stringContaining("line 8 ")]);
  expect(
    long
      .getBranch()
      .slice(0, 3)
      .map(({ id }) => id),
  ).toEqual(ids);
  expect(long.getEntries().slice(0, -1)).toEqual(session.getEntries());
});
