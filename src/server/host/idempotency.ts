import { createHash } from "node:crypto";
import { isRecord } from "../../base/json/json.ts";
import { findCommand } from "../../commands/table.ts";
import { HostError, type HostResponse, shuttingDown } from "./host.ts";
import type { SessionRecord, StartedRun, UsedKey } from "./record.ts";

const MAX_KEYS = 200;
/** The newest answer is kept whatever its size. */
const MAX_ANSWER_CHARACTERS = 256 * 1024;

/** These have no effect before they are answered, or the same effect twice as once. */
const SAFE_TO_REPEAT = /^(set_.*|register_tools|clear_queue|steer|follow_up|continue|export_html)$/;

/** An idempotency key, with a hash of the request that it came with. */
export interface RequestKey {
  key: string;
  hash: string;
  isSafeToRepeat: boolean;
}

/** Whether the next process may simply do a command, when this one dies before it has answered or accepted a run. */
export function isSafeToRepeat({ type, message }: Record<string, unknown>): boolean {
  // It may name an extension's command, which can do anything.
  if (type === "prompt") return !(typeof message === "string" && message.trimStart().startsWith("/"));
  const row = findCommand(String(type));
  return !row || row.order === "read" || row.order === "immediate" || SAFE_TO_REPEAT.test(String(type));
}

/** Nothing for a read, which is harmless to repeat, and whose answer may be the whole conversation. */
export function keyOfCommand(command: unknown, key: string | undefined): RequestKey | undefined {
  const fields = isRecord(command) ? command : {};
  const row = findCommand(String(fields.type));
  if (key === undefined || !row || row.order === "read") return undefined;
  const hash = hashOf(row.isAnswer ? fields : { ...lasting(fields), id: undefined });
  return { key, hash, isSafeToRepeat: isSafeToRepeat(fields) };
}

export function keyOfRun(params: Record<string, unknown>, key: string | undefined): RequestKey | undefined {
  if (key === undefined) return undefined;
  return {
    key,
    hash: hashOf(["run", lasting(params)]),
    isSafeToRepeat: isSafeToRepeat({ ...params, type: "prompt" }),
  };
}

export function keyReused(): HostError {
  return new HostError("key-reused", "This Idempotency-Key was used for another request. Give each its own key.");
}

export interface KeyStore {
  /** Stores the record. `changed` is a key that must be stored together with what its request has just done. */
  save(changed?: UsedKey): Promise<void>;
  rejoin(run: StartedRun): Promise<HostResponse>;
  leafId(): string | null;
}

type Work = (onStarted?: (run: StartedRun) => void) => Promise<HostResponse>;

/** Does each keyed request at most once. The key is stored before the work starts, so a kill cannot repeat it. */
export class IdempotencyKeys {
  readonly #record: SessionRecord;
  readonly #store: KeyStore;
  readonly #inProgress = new Map<UsedKey, Promise<HostResponse>>();
  #lastTurn: Promise<unknown> = Promise.resolve();

  constructor(record: SessionRecord, store: KeyStore) {
    this.#record = record;
    this.#store = store;
  }

  /** A request that is refused or invalid has done nothing, so it does not use up its key. */
  async once(keyed: RequestKey | undefined, work: Work): Promise<HostResponse> {
    if (!keyed) return this.#inTurn(work);
    const { key, hash } = keyed;
    this.#record.keys ??= [];
    const earlier = this.#record.keys.find((used) => used.key === key);
    if (earlier && earlier.request !== hash) throw keyReused();
    if (earlier && !(keyed.isSafeToRepeat && this.#wasCutShort(earlier))) return this.#repeat(earlier);
    const used: UsedKey = earlier ?? { key, request: hash, leafId: this.#store.leafId() };
    if (!earlier) this.#record.keys.push(used);
    const answer = this.#first(used, work).finally(() => this.#inProgress.delete(used));
    this.#inProgress.set(used, answer);
    return answer;
  }

  async #first(used: UsedKey, work: Work): Promise<HostResponse> {
    let answer: HostResponse | undefined;
    const onStarted = (run: StartedRun): void => {
      used.run = run;
      this.#store.save(used).catch(() => {});
    };
    try {
      answer = await this.#inTurn(() => work(onStarted), this.#store.save());
      return answer;
    } catch (thrown) {
      // The run was suspended. A repeat will join it, so the client may be invited to send one.
      throw used.run ? shuttingDown() : thrown;
    } finally {
      if (answer && !answer.isInvalid) Object.assign(used, { answer, isAnswered: true, run: undefined });
      else if (!used.run) this.#record.keys = this.#record.keys?.filter((other) => other !== used);
      this.#prune();
      // The key is stored already, and the work's own outcome matters more than this failure.
      await this.#store.save(used.isAnswered ? used : undefined).catch(() => {});
    }
  }

  /** Requests start in the order they arrived, so that an abort cannot pass a prompt whose key is being stored. */
  #inTurn(work: () => Promise<HostResponse>, stored?: Promise<void>): Promise<HostResponse> {
    const turn = Promise.all([this.#lastTurn, stored]);
    const answer = turn.then(() => work());
    this.#lastTurn = turn.then(
      () => {},
      () => {},
    );
    return answer;
  }

  /** An earlier process stored the key, and died before it had answered, accepted a run or added to the history. */
  #wasCutShort(used: UsedKey): boolean {
    const isUnanswered = !used.isAnswered && !used.answer && !used.run && !this.#inProgress.has(used);
    return isUnanswered && used.leafId === this.#store.leafId();
  }

  #repeat(earlier: UsedKey): HostResponse | Promise<HostResponse> {
    const answer = earlier.answer ?? this.#inProgress.get(earlier);
    if (answer) return answer;
    if (earlier.run) return this.#store.rejoin(earlier.run);
    const cause = earlier.isAnswered ? "its answer is no longer kept" : "the server stopped before it could answer";
    throw new HostError(
      "conflict",
      `The request with this Idempotency-Key came before, and ${cause}. It is not done again: look at the session's ` +
        'messages, and send "continue" if its run was cut short.',
    );
  }

  #prune(): void {
    const keys = (this.#record.keys ?? []).filter(
      (used, at, all) => at >= all.length - MAX_KEYS || this.#inProgress.has(used),
    );
    let characters = 0;
    for (const used of keys.toReversed()) {
      const isNewest = characters === 0;
      characters += used.answer?.json.length ?? 0;
      if (!isNewest && characters > MAX_ANSWER_CHARACTERS) used.answer = undefined;
    }
    this.#record.keys = keys;
  }
}

/** A repeat of a request is often sent from a new span, and a chat's library gives it a new id. */
function lasting(fields: Record<string, unknown>): Record<string, unknown> {
  return { ...fields, traceparent: undefined, messageId: undefined };
}

/** The same for the same JSON, in whatever order a client's language writes its fields. */
function hashOf(request: unknown): string {
  const sorted = (_name: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash("sha256").update(JSON.stringify(request, sorted)).digest("base64url");
}
