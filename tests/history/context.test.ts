import fc from "fast-check";
import { expect, test } from "vitest";
import { convertToLlm } from "../../src/history/messages.ts";
import { buildSessionContext, SessionManager } from "../../src/history/session-manager.ts";
import { assistant, texts, user } from "./support.ts";

test("the latest compaction replaces what came before its first kept entry", () => {
  const session = SessionManager.inMemory();
  session.appendThinkingLevelChange("high");
  session.appendMessage(assistant("old"));
  const kept = session.appendMessage(user("kept"));
  session.appendMessage({ role: "system", content: "prompt", timestamp: 0 });
  session.appendCompaction("first", kept, 1);
  session.appendCompaction("second", kept, 1);
  session.appendMessage(user("new"));
  expect(texts(session)).toEqual(["prompt", "second", "kept", "new"]);
  expect(session.buildSessionContext()).toMatchObject({ thinkingLevel: "high", model: { modelId: "m1" } });
  expect(buildSessionContext(session.getEntries())).toEqual(session.buildSessionContext());
  expect(buildSessionContext(session.getEntries(), null).messages).toEqual([]);
  session.appendCompaction("everything", null, 1);
  expect(texts(session)).toEqual(["prompt", "everything"]);
});

test("a context edit holds on its own branch, and the latest wins", () => {
  const session = SessionManager.inMemory();
  const question = session.appendMessage(user("question"));
  const answer = session.appendMessage(assistant("answer"));
  session.appendContextEdit(answer, null);
  session.appendContextEdit(answer, { content: "edited" });
  session.appendContextEdit(question, null);
  expect(session.buildSessionContext().messages).toMatchObject([{ content: [{ type: "text", text: "edited" }] }]);
  session.branch(answer);
  expect(texts(session)).toEqual(["question", "answer"]);
  session.branch(question);
  expect(() => session.appendContextEdit(answer, null)).toThrow("not on the active branch");
});

test("a context that was asked for after each step is the same as one built afresh", () => {
  const step = fc.tuple(fc.constantFrom("message", "message", "compaction", "edit", "branch", "reset"), fc.nat());
  const holds = (steps) => {
    const session = SessionManager.inMemory();
    for (const [kind, pick] of steps) {
      const [all, branch] = [session.getEntries(), session.getBranch()];
      const target = branch[pick % branch.length];
      if (kind === "compaction" && target) session.appendCompaction(`summary ${pick}`, target.id, 1);
      else if (kind === "edit" && target?.type === "message") session.appendContextEdit(target.id, null);
      else if (kind === "branch" && target) session.branch(all[pick % all.length].id);
      else if (kind === "reset") session.resetLeaf();
      else session.appendMessage(user(`message ${all.length}`));
      expect(session.buildSessionContext()).toEqual(buildSessionContext(session.getEntries(), session.getLeafId()));
      session.buildContextEntries().length = 0;
    }
  };
  fc.assert(fc.property(fc.array(step, { maxLength: 30, size: "max" }), holds), { seed: 1, numRuns: 100 });
});

test("a message is the same object in every request", () => {
  const session = SessionManager.inMemory();
  const question = user("question");
  const kept = session.appendMessage(question);
  session.appendContextEdit(session.appendMessage(assistant("answer")), { content: "edited" });
  session.appendCustomMessageEntry("note", "custom", true);
  session.appendCompaction("summary", kept, 1);
  const [first, second] = [1, 2].map(() => convertToLlm(session.buildSessionContext().messages));
  expect(first.map((message, index) => message === second[index])).toEqual([true, true, true, true]);
  expect(first[1]).toBe(question);
});

test("the user's command reaches the model in a fence that its output cannot close", () => {
  const ran = { role: "bashExecution", command: "ls", output: "a", exitCode: 0, timestamp: 1 };
  const messages = convertToLlm([
    ran,
    { ...ran, excludeFromContext: true },
    { role: "other" },
    { ...ran, output: "```", exitCode: 2 },
  ]);
  expect(messages.map(({ content }) => content[0].text)).toEqual([
    "Ran `ls`\n```\na\n```",
    "Ran `ls`\n````\n```\n````\n\nIt exited with code 2.",
  ]);
});

test("a branched session has one path, with its current labels", () => {
  const session = SessionManager.inMemory();
  const root = session.appendMessage(user("root"));
  session.appendMessage(user("left"));
  session.appendLabelChange(root, "start");
  const leaf = session.branchWithSummary(root, "went left");
  expect(session.getTree()).toMatchObject([{ label: "start", children: [{}, { entry: { id: leaf } }] }]);
  const oldId = session.getSessionId();
  session.createBranchedSession(leaf);
  expect(session.getSessionId()).not.toBe(oldId);
  expect([texts(session), session.getLabel(root), session.getEntryCount()]).toEqual([
    ["root", "went left"],
    "start",
    3,
  ]);
});
