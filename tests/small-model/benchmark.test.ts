import { expect, test } from "vitest";
import { attempt } from "../../bench/tasks/attempt.ts";
import { TASKS } from "../../bench/tasks/list.ts";
import { toolCall } from "../support/chat-server.ts";
import { world } from "../support/cli.ts";

async function attemptWith(task, replies, flags = []) {
  const box = await world(replies);
  return attempt(task, ["--agent-dir", box.agentDir, "--model", "mock/wren-1", "--offline", ...flags]);
}

test.each(Object.keys(TASKS))("a mere claim does not solve the task %s", async (name) => {
  expect(await attemptWith(TASKS[name], ["Done."])).toMatchObject({ solved: false, exitCode: 0, replies: 1 });
});

test("with its check as --verify, a mere claim does not exit with 0", async () => {
  const outcome = await attemptWith(TASKS.constant, Array(4).fill("Done."), [`--verify=${TASKS.constant.check}`]);
  expect(outcome).toMatchObject({ solved: false, exitCode: 1, replies: 4 });
});

test("a right change or answer solves a task", async () => {
  const rename = toolCall("bash", { command: "sed -i s/MAX/MAX_JOBS/ *.js" });
  expect(await attemptWith(TASKS.constant, [rename, "Done."])).toMatchObject({ solved: true, replies: 2, tokens: 220 });
  expect(await attemptWith(TASKS.locate, ["It makes 7."])).toMatchObject({ solved: true });
});
