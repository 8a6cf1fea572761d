// The thread of one script. It is built by itself, as `dist/codemode/worker.js`.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { JSException, QuickJS } from "quickjs-wasi";
import { parseJson } from "../../../base/json/json.ts";
import { clipped, figure } from "../../../base/text/format.ts";
import { setUpGuest } from "./guest.ts";
import {
  type Answer,
  type GuestBridge,
  LIMITS,
  type ScriptEnding,
  type StoreWrites,
  type WorkerInput,
  type WorkerMessage,
} from "./protocol.ts";

const MAX_ERROR_LENGTH = 20_000;
const GUEST_FILE = "globals.js";
const GUEST_FRAME = /\n +at .*(?:globals\.js:|\(native\)).*/g;

const port = parentPort as MessagePort;
const { code, tools, stored, wasm } = workerData as WorkerInput;
const send = (message: WorkerMessage): void => port.postMessage(message);

const initialKeys = new Set(stored.keys());
const writes: StoreWrites = new Map();
const unsent: WorkerMessage[] = [];
/** The size of each request that has no answer yet, by its id. */
const unanswered = new Map<number, number>();
const used = { requests: 0, pendingChars: 0, outputChars: 0, outputItems: 0, images: 0, storedChars: 0 };
for (const [key, json] of stored) used.storedChars += key.length + json.length;

/** Stops the thread where it stands, which no `catch` in the script can prevent. */
function end(ending: ScriptEnding): never {
  send({ type: "end", ending: { ...ending, unsent: unsent.length, unanswered: unanswered.size } });
  process.exit();
}

function fail(error: string): never {
  end({ error: clipped(error.replace(GUEST_FRAME, "").trimEnd(), MAX_ERROR_LENGTH) });
}

function use(what: keyof typeof used, amount: number, noun: string): void {
  used[what] += amount;
  if (used[what] > LIMITS[what]) fail(`The script passed the limit of ${figure(LIMITS[what])} ${noun}.`);
}

function sendRequests(): void {
  while (unsent.length > 0 && unanswered.size - unsent.length < LIMITS.runningRequests)
    send(unsent.shift() as WorkerMessage);
}

const bridge: GuestBridge = {
  output(kind, json) {
    const text = String(JSON.parse(json));
    use("outputChars", text.length, "characters of output");
    use("outputItems", 1, "pieces of output");
    if (kind === "image") use("images", 1, "images");
    send({ type: "output", item: { kind, text } });
  },
  request(kind, name, json) {
    use("requests", 1, "tool calls and lookups");
    use("pendingChars", name.length + json.length, "characters in the arguments of unfinished calls");
    const id = used.requests;
    unanswered.set(id, name.length + json.length);
    unsent.push({ type: "request", id, request: { kind, name, json } });
    sendRequests();
    return String(id);
  },
  store(keyJson, json) {
    const key = String(JSON.parse(keyJson));
    const sizeOf = (value: string | undefined): number => (value ? key.length + value.length : 0);
    const total = used.storedChars - sizeOf(stored.get(key)) + sizeOf(json);
    if (json.length > LIMITS.storedValueChars || (json && total > LIMITS.storedChars)) {
      const [one, all] = [LIMITS.storedValueChars, LIMITS.storedChars].map(figure);
      throw new RangeError(`The store holds ${one} characters of JSON in a value, and ${all} in all. Use a file.`);
    }
    if (json) {
      parseJson(json);
      stored.set(key, json);
    } else if (!stored.delete(key)) return;
    used.storedChars = total;
    if (json || initialKeys.has(key)) writes.set(key, json || undefined);
    else writes.delete(key);
  },
  load: (keyJson) => stored.get(String(JSON.parse(keyJson))),
  describeTools: () => JSON.stringify(tools),
  succeed: () => end({ writes }),
  fail,
};

const vm = await QuickJS.create({ wasm, memoryLimit: LIMITS.memoryBytes });

/** Runs the script until it can only wait. */
function advance(enter: () => void): void {
  try {
    enter();
    vm.executePendingJobs();
  } catch (thrown) {
    fail(thrown instanceof JSException ? `${thrown}\n${thrown.stack ?? ""}` : String(thrown));
  }
  if (unanswered.size === 0) fail("The script waits for a promise that nothing will settle: no tool call is running.");
}

const guestBridge = vm.newObject();
for (const [name, method] of Object.entries(bridge)) {
  const exposed = vm.newFunction(name, (...args) => {
    const result: string | undefined = method(...args.map((handle) => handle.toString()));
    return result === undefined ? vm.undefined : vm.newString(result);
  });
  vm.setProp(guestBridge, name, exposed);
}
const names = vm.hostToHandle(tools.map(({ name }) => name));
const guest = vm.callFunction(vm.evalCode(`(${setUpGuest})`, GUEST_FILE), vm.undefined, guestBridge, names);
const answer = guest.getProp("answer");

port.on("message", ({ id, json }: Answer) => {
  used.pendingChars -= unanswered.get(id) ?? 0;
  unanswered.delete(id);
  sendRequests();
  advance(() => {
    const args = [vm.newString(String(id)), vm.newString(json)];
    for (const handle of [vm.callFunction(answer, vm.undefined, ...args), ...args]) handle.dispose();
  });
});
// The script starts on the first line, so that errors give its own line numbers.
advance(() =>
  vm.callFunction(guest.getProp("run"), vm.undefined, vm.evalCode(`(async () => {${code}\n})`, "script.js")),
);
