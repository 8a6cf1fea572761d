import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { toolCall } from "../support/chat-server.ts";
import { eventually, jsonLines, world } from "../support/cli.ts";
import { serve } from "../support/server.ts";

/** Notes how much of each file a sync has put on the disk. */
const SYNC_LOGGER = `
const fs = require("node:fs");
const { fsync } = fs;
fs.fsync = (descriptor, done) => {
  const { ino, size } = fs.fstatSync(descriptor);
  fsync(descriptor, (error) => {
    fs.appendFileSync(__filename + ".log", JSON.stringify({ ino, size }) + "\\n");
    done(error);
  });
};
require("node:module").syncBuiltinESMExports();`;

const COUNTING = toolCall("bash", { command: "echo x >> count" });

test.each([
  { when: "just after its 202", calls: [], losing: ["history", "checkpoint"] },
  { when: "that spares only its checkpoint", calls: [], losing: ["history"] },
  { when: "after a tool", calls: [COUNTING], losing: ["history", "checkpoint"] },
])("a job goes on after a power cut $when", async ({ calls, losing }) => {
  const w = await world([...calls, { text: "half", hang: true }, "Done"]);
  const logger = w.write(join(w.home, "sync-logger.cjs"), SYNC_LOGGER);
  w.env.NODE_OPTIONS = `--require ${JSON.stringify(logger)}`;
  const before = await serve(w, "--no-sandbox");
  const id = await before.create();
  const history = (await before.command(id, { type: "get_state" })).data.sessionFile;
  const { runId } = await before.run(id, "go", { wait: false });
  await w.received(calls.length + 1);
  await before.stop("SIGKILL");

  const files = { history, checkpoint: join(dirname(history), "checkpoints", `${id}.checkpoint`) };
  const syncs = jsonLines(readFileSync(`${logger}.log`, "utf8"));
  for (const name of losing)
    truncateSync(files[name], syncs.findLast(({ ino }) => ino === statSync(files[name]).ino)?.size ?? 0);
  appendFileSync(files.checkpoint, '\0\0\0\0"the end of a later line"}\n');

  const after = await serve(w, "--no-sandbox");
  const finished = () => after.json(`/v1/sessions/${id}/runs/${runId}`).then((run) => run.status !== "running" && run);
  expect(await eventually(finished)).toMatchObject({ runId, status: "completed", text: "Done" });
  const roles = w.requests.at(-1).body.messages.map(({ role }) => role);
  expect(roles.slice(1)).toEqual(["user", ...calls.flatMap(() => ["assistant", "tool"])]);
  if (calls.length > 0) expect(w.read("count")).toBe("x\n");
});

/** Notes what each sync has put on the disk: a file's size, or a folder's names. The wait lets a hasty reply overtake it. */
const CONTENT_LOGGER = `
const fs = require("node:fs");
const logged = async (descriptor, sync) => {
  const stats = fs.fstatSync(descriptor);
  const content = stats.isDirectory() ? fs.readdirSync("/proc/self/fd/" + descriptor) : stats.size;
  await sync();
  await new Promise((done) => setTimeout(done, 20));
  fs.appendFileSync(__filename + ".log", JSON.stringify({ ino: stats.ino, content }) + "\\n");
};
const fsync = require("node:util").promisify(fs.fsync);
fs.fsync = (descriptor, done) => void logged(descriptor, () => fsync(descriptor)).then(done, done);
fs.promises.open(__filename).then((file) => {
  Object.getPrototypeOf(file).sync = function () {
    return logged(this.fd, () => fsync(this.fd));
  };
  return file.close();
});
require("node:module").syncBuiltinESMExports();`;

test.runIf(process.platform === "linux").each(["a file", "an archive"])(
  "an upload of %s is on the disk, with its new folders, when it is answered",
  async (kind) => {
    const w = await world();
    const logger = w.write(join(w.home, "sync-logger.cjs"), CONTENT_LOGGER);
    w.env.NODE_OPTIONS = `--require ${JSON.stringify(logger)}`;
    const server = await serve(w, "--no-sandbox");
    w.write(join(w.home, "packed/b/c.txt"), "hello");
    const [path, body] =
      kind === "a file" ? ["a/b/c.txt", "hello"] : ["a/", execFileSync("tar", ["-cC", join(w.home, "packed"), "b"])];
    const files = `/v1/sessions/${await server.create()}/files`;
    expect(await server.json(`${files}/${path}`, { method: "PUT", body })).toEqual({ files: 1, bytes: 5 });

    const syncs = jsonLines(readFileSync(`${logger}.log`, "utf8"));
    const onDisk = (name: string) => syncs.findLast(({ ino }) => ino === statSync(w.path(name)).ino)?.content;
    expect([".", "a", "a/b", "a/b/c.txt"].map(onDisk)).toEqual([expect.arrayContaining(["a"]), ["b"], ["c.txt"], 5]);
  },
);
