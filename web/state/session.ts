import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { messageOf } from "../../src/base/errors.ts";
import {
  type DialogAnswer,
  HttpClient,
  type RpcDialog,
  type RpcEvent,
  type RpcResult,
  type ServerOptions,
} from "../../src/client/browser.ts";
import { Connection } from "./connection.ts";
import { SessionView } from "./session-view.ts";
import { recall, remember } from "./storage.ts";

export interface Question {
  dialog: RpcDialog;
  answer(answer: DialogAnswer): void;
}

export interface SessionOwner {
  /** Something that the list of sessions shows may have changed. */
  onChange(): void;
  isInView: ReadonlySignal<boolean>;
  onLost(error: unknown): void;
}

/** After these, the cost, the context, the model or the name may be different. */
const REFRESH_AFTER = new Set<RpcEvent["type"]>([
  "snapshot",
  "turn_end",
  "agent_settled",
  "compaction_end",
  "model_fallback",
  "session_info_changed",
  "thinking_level_changed",
]);

/** The open session, and what the user can do in it. */
export class Session extends SessionView {
  readonly id: string;
  readonly questions = signal<Question[]>([]);
  readonly stats = signal<RpcResult<"get_session_stats">>();
  readonly models = signal<RpcResult<"get_available_models">["models"]>([]);
  readonly thinkingLevels = signal<RpcResult<"get_available_thinking_levels">["levels"]>([]);
  readonly connection: Connection;
  /** Messages that the server has yet to accept. If the page is left first, they come back as the draft. */
  readonly unsent = signal<string[]>([]);
  readonly sentCount = signal(0);
  readonly #client: HttpClient;
  readonly #owner: SessionOwner;
  readonly #changes = signal(0);
  #isClosed = false;

  constructor(server: ServerOptions, id: string, owner: SessionOwner) {
    super(id);
    this.id = id;
    this.#owner = owner;
    this.restore(recall(`unsent:${id}`) ?? "");
    this.#setUnsent([]);
    this.#client = new HttpClient({
      ...server,
      sessionId: id,
      snapshot: true,
      reconnectTimeoutMs: Number.POSITIVE_INFINITY,
      onDialog: (dialog, withdrawn) => this.#ask(dialog, withdrawn),
    });
    this.#client.onAnyEvent((event) => this.#hear(event));
    const needsEvents = computed(
      () => owner.isInView.value || Boolean(this.activity.value || this.questions.value.length || this.#changes.value),
    );
    this.connection = new Connection(this.#client, needsEvents, owner.onLost);
  }

  close(): void {
    this.#isClosed = true;
    this.connection.close();
  }

  /** `behavior` counts only if a run is going when the message arrives, which only the server can know. */
  async send(behavior: "steer" | "followUp"): Promise<void> {
    const message = this.draft.value;
    if (message.trim() === "") return;
    this.draft.value = "";
    this.sentCount.value++;
    // An extension's command is answered only when it has finished, long after it arrived.
    if (!message.startsWith("/")) this.#setUnsent([...this.unsent.value, message]);
    await this.change(async (client) => {
      const [sent] = await Promise.allSettled([client.prompt(message, undefined, behavior)]);
      if (this.#isClosed) return;
      this.#setUnsent(this.unsent.value.filter((text) => text !== message));
      if (sent.status === "fulfilled") return;
      this.restore(message);
      throw sent.reason;
    });
  }

  /** The waiting messages go back to the draft, since they were written for a run that is over. */
  async abort(): Promise<void> {
    await this.change((client) => client.abort());
    const { steering, followUp } = this.queue.value;
    if (steering.length + followUp.length > 0) await this.takeBack();
  }

  takeBack(): Promise<void> {
    return this.change(async (client) => {
      const { steering, followUp } = await client.clearQueue();
      this.restore(...steering, ...followUp);
    });
  }

  compact(): Promise<void> {
    return this.change((client) => client.compact());
  }

  /** Sends commands, shows their failure, and reads what they may have changed. */
  async change(commands: (client: HttpClient) => Promise<unknown>): Promise<void> {
    this.#changes.value++;
    try {
      await commands(this.#client);
    } catch (thrown) {
      this.transcript.notifyOnce(messageOf(thrown), "error");
    }
    this.#changes.value--;
    this.#refresh();
  }

  #setUnsent(messages: string[]): void {
    this.unsent.value = messages;
    remember(`unsent:${this.id}`, messages.join("\n\n") || undefined);
  }

  #hear(event: RpcEvent): void {
    this.follow(event);
    if (event.type === "snapshot") this.#read(this.models, this.#client.getAvailableModels());
    if (REFRESH_AFTER.has(event.type)) this.#refresh();
    if (event.type === "message_end" && event.message.role === "user") this.#owner.onChange();
    if (event.type === "agent_settled" || event.type === "session_info_changed") this.#owner.onChange();
  }

  #refresh(): void {
    this.#read(this.state, this.#client.getState());
    this.#read(this.stats, this.#client.getSessionStats());
    this.#read(this.thinkingLevels, this.#client.getAvailableThinkingLevels());
  }

  /** A read fails only with the connection, whose trouble is already shown. */
  #read<Value>(target: { value: Value | undefined }, read: Promise<Value>): void {
    const keep = (value: Value): void => {
      target.value = value;
    };
    void Promise.allSettled([read.then(keep)]);
  }

  #ask(dialog: RpcDialog, withdrawn: AbortSignal): Promise<DialogAnswer> {
    return new Promise((resolve) => {
      const answer = (value: DialogAnswer): void => {
        this.questions.value = this.questions.value.filter((question) => question.dialog !== dialog);
        resolve(value);
      };
      withdrawn.addEventListener("abort", () => answer(undefined));
      this.questions.value = [...this.questions.value, { dialog, answer }];
    });
  }
}
