import { batch, computed, type ReadonlySignal, signal } from "@preact/signals";
import { didYouMean } from "../../src/base/text/suggest.ts";
import type {
  DialogAnswer,
  HttpClient,
  RpcDialog,
  RpcEvent,
  RpcResult,
  ServerOptions,
} from "../../src/client/browser.ts";
import type { RpcNotice } from "../../src/protocol/dialogs.ts";
import type { RpcSessionState, RpcSnapshot } from "../../src/protocol/types.ts";
import { planUndo } from "../../src/view/undo-plan.ts";
import { Activity } from "./activity.ts";
import { PAGE_COMMANDS, parseCommand, type SlashCommand } from "./commands.ts";
import { Connection } from "./connection.ts";
import { type Draft, draftOf, type Outgoing } from "./draft.ts";
import { failureText } from "./failure.ts";
import { readImage } from "./images.ts";
import { Transcript } from "./transcript.ts";
import { type Move, moveInTree } from "./tree.ts";

type Widget = Extract<RpcNotice, { method: "setWidget" }>;
type Behavior = "steer" | "followUp";

export interface Question {
  dialog: RpcDialog;
  answer(answer: DialogAnswer): void;
}

/** Why the user's last action did nothing. It goes with the next one. */
export interface Problem {
  level: "info" | "warning" | "error";
  text: string;
  remedy?: { label: string; run(): void };
  /** It is about this text in the box, and goes when that changes. */
  draft?: string;
}

export interface SessionOwner {
  /** Something that the list of sessions shows may have changed. */
  onChange(): void;
  isInView: ReadonlySignal<boolean>;
  onLost(error: unknown): void;
}

/** After these, the cost, the context, the model, the name or the jobs may be different. */
const REFRESH_AFTER = new Set<RpcEvent["type"]>([
  "snapshot",
  "turn_end",
  "agent_settled",
  "compaction_end",
  "model_changed",
  "model_fallback",
  "attempt_start",
  "session_info_changed",
  "thinking_level_changed",
]);

/** The open session, and what the user can do in it. */
export class Session {
  readonly id: string;
  readonly draft: Draft;
  readonly connection: Connection;
  readonly transcript = new Transcript();
  readonly activity = new Activity();
  readonly state = signal<RpcSessionState>();
  readonly firstMessage = signal<string>();
  readonly queue = signal<{ steering: readonly string[]; followUp: readonly string[] }>({ steering: [], followUp: [] });
  readonly statuses = signal(new Map<string, string | undefined>());
  readonly widgets = signal(new Map<string, Widget>());
  /** The title that an extension gave the window. */
  readonly title = signal<string>();
  readonly questions = signal<Question[]>([]);
  readonly problem = signal<Problem>();
  readonly stats = signal<RpcResult<"get_session_stats">>();
  readonly models = signal<RpcResult<"get_available_models">["models"]>([]);
  readonly thinkingLevels = signal<RpcResult<"get_available_thinking_levels">["levels"]>([]);
  readonly jobs = signal<RpcResult<"list_jobs">["jobs"]>([]);
  readonly sentCount = signal(0);
  readonly showsTree = signal(false);
  readonly #compactable = signal<RpcResult<"can_compact">>();
  readonly canCompact = computed(() => this.#compactable.value?.canCompact === true && !this.activity.isBusy.value);
  readonly #serverCommands = signal<RpcResult<"get_commands">["commands"]>([]);
  readonly commands = computed<SlashCommand[]>(() => [
    ...PAGE_COMMANDS.filter(({ name }) => !this.#serverCommand(name)),
    ...this.#serverCommands.value,
  ]);
  readonly #owner: SessionOwner;
  readonly #changes = signal(0);
  /** Requests that carry the user's text. Leaving the session does not cut them short. */
  readonly #transfers = new Set<Promise<unknown>>();
  readonly #disconnect: () => void;
  #isClosed = false;
  #hasMoved = false;

  constructor(server: ServerOptions, id: string, owner: SessionOwner) {
    this.id = id;
    this.draft = draftOf(id);
    this.#owner = owner;
    const onDialog = (dialog: RpcDialog, closed: AbortSignal): Promise<DialogAnswer> => this.#ask(dialog, closed);
    this.connection = new Connection({ ...server, sessionId: id, onDialog }, owner.onLost);
    this.client.onAnyEvent((event) => this.#handleEvent(event));
    const hasWork = (): boolean => this.activity.isBusy.value || this.questions.value.length + this.#changes.value > 0;
    this.#disconnect = this.connection.keepWhile(computed(() => owner.isInView.value || hasWork()));
  }

  get client(): HttpClient {
    return this.connection.client;
  }

  get takesImages(): boolean {
    return this.state.value?.model?.input.includes("image") ?? false;
  }

  close(): void {
    this.#isClosed = true;
    void this.#disconnectAfterTransfers();
  }

  /** `behavior` counts only if a run is going when the message arrives, which only the server can know. */
  async send(behavior: Behavior): Promise<void> {
    if (this.draft.isEmpty) return;
    const message = this.draft.take();
    const command = parseCommand(message.text);
    this.sentCount.value++;
    await this.change(() => (command ? this.#runCommand(command, message, behavior) : this.#prompt(message, behavior)));
  }

  attach(files: File[]): Promise<void> {
    return this.change(async () => {
      if (!this.takesImages)
        throw new Error("This model does not read images. Choose another, or upload the file under Files.");
      const images = await Promise.all(files.map(readImage));
      this.draft.images.value = [...this.draft.images.value, ...images];
    });
  }

  /** The waiting messages go back to the draft, since they were written for a run that is over. */
  async abort(): Promise<void> {
    const { isStopping } = this.activity;
    if (isStopping.value) return;
    isStopping.value = true;
    await this.change((client) => this.#transfer(client.abort().then(() => this.#takeBack())));
    isStopping.value = false;
  }

  restoreQueued(): Promise<void> {
    return this.change(() => this.#transfer(this.#takeBack()));
  }

  continue(): Promise<void> {
    this.sentCount.value++;
    return this.change((client) => client.request({ type: "continue" }));
  }

  /** With no `since`, it takes back the latest run or undo. */
  undo(options: { since?: string; force?: boolean } = {}): Promise<void> {
    return this.change(async (client) => {
      const plan = await planUndo(client, options);
      if (plan.changes.length === 0) {
        this.problem.value = { level: "info", text: ["There is nothing to undo.", ...plan.warnings].join(" ") };
        return;
      }
      if (plan.needsForce) {
        const remedy = { label: "Undo anyway", run: (): void => void this.undo({ ...options, force: true }) };
        this.problem.value = { level: "warning", text: `Nothing was undone. ${plan.warnings.join(" ")}`, remedy };
        return;
      }
      const { warnings } = await client.undo(options);
      if (warnings.length > 0 && !options.force) this.problem.value = { level: "warning", text: warnings.join(" ") };
    });
  }

  move(move: Move): Promise<void> {
    this.sentCount.value++;
    return this.change(async (client) => {
      this.problem.value = await this.#transfer(moveInTree(client, this.draft, move));
    });
  }

  showCompacted(): Promise<void> {
    return this.change(async (client) => this.transcript.addCompacted(await client.getEntries()));
  }

  refreshJobs(): void {
    this.#read(this.jobs, this.client.listJobs());
  }

  /** Sends commands, shows their failure, and reads what they may have changed. */
  async change(commands: (client: HttpClient) => Promise<unknown>): Promise<void> {
    this.problem.value = undefined;
    this.#changes.value++;
    try {
      await commands(this.client);
    } catch (thrown) {
      const text = failureText(thrown);
      // A command's failure may come both as an event and as its response.
      if (!this.transcript.endsWith(text)) this.problem.value = { level: "error", text };
    }
    this.#changes.value--;
    this.#redrawIfMoved();
    this.#refresh();
  }

  /** One transfer may lead to another. */
  async #disconnectAfterTransfers(): Promise<void> {
    while (this.#transfers.size > 0) await Promise.allSettled(this.#transfers);
    this.#disconnect();
  }

  #serverCommand(name: string): RpcResult<"get_commands">["commands"][number] | undefined {
    return this.#serverCommands.value.find((command) => command.name === name);
  }

  async #runCommand(
    { name, rest }: { name: string; rest: string },
    message: Outgoing,
    behavior: Behavior,
  ): Promise<void> {
    const { client, draft } = this;
    const handBack = (): void => draft.restore([message.text], message.images);
    if (!this.#serverCommand(name)) this.#serverCommands.value = await client.getCommands().catch(() => []);
    const source = this.#serverCommand(name)?.source;
    if (source === "extension") {
      // It is answered only when it has finished, long after it arrived, so leaving the session does not wait for it.
      await client.prompt(message.text, message.images, behavior).catch((thrown: unknown) => {
        if (!this.#isClosed) handBack();
        throw thrown;
      });
      return;
    }
    if (source) return this.#prompt(message, behavior);
    if (!PAGE_COMMANDS.some((command) => command.name === name)) {
      handBack();
      const known = this.commands.value.map((command) => `/${command.name}`);
      const run = (): void => void this.change(() => this.#prompt(draft.take(), behavior));
      const text = `There is no command /${name}.${didYouMean(`/${name}`, known)}`;
      this.problem.value = { level: "warning", text, draft: draft.text.value, remedy: { label: "Send as text", run } };
      return;
    }
    if (rest.trim() && name !== "compact") {
      handBack();
      const text = `Nothing was done: /${name} takes no text after it.`;
      this.problem.value = { level: "warning", text, draft: draft.text.value };
      return;
    }
    draft.restore([], message.images);
    const keepInstructions = (): void => draft.restore(rest ? [message.text] : []);
    if (name === "diff") this.transcript.showDiff(await client.getDiff());
    else if (this.activity.isBusy.value) {
      keepInstructions();
      this.problem.value = { level: "info", text: `Stop the run before /${name}.` };
    } else if (name === "tree") this.showsTree.value = true;
    else if (name === "undo") await this.undo();
    else
      await client.compact(rest || undefined).catch((thrown: unknown) => {
        if (!this.#isClosed) keepInstructions();
        throw thrown;
      });
  }

  async #prompt(message: Outgoing, behavior: Behavior): Promise<void> {
    const { text, images } = message;
    const send = async (): Promise<void> => {
      try {
        if ((await this.client.prompt(text, images, behavior)) === "queued") this.draft.noteQueued(message);
      } catch (thrown) {
        this.draft.restore([text], images);
        throw thrown;
      }
    };
    await this.#transfer(this.draft.keepDuring([text], this.transcript.lastMessageAt, send));
  }

  #takeBack(): Promise<void> {
    const waiting = [...this.queue.value.steering, ...this.queue.value.followUp];
    return this.draft.keepDuring(waiting, this.transcript.lastMessageAt, async () => {
      const { steering, followUp } = await this.client.clearQueue();
      this.draft.restore([...steering, ...followUp]);
    });
  }

  #transfer<T>(work: Promise<T>): Promise<T> {
    this.#transfers.add(work);
    return work.finally(() => this.#transfers.delete(work));
  }

  #handleEvent(event: RpcEvent): void {
    if (event.type === "snapshot") batch(() => this.#load(event));
    else this.#applyEvent(event);
    if (REFRESH_AFTER.has(event.type)) this.#refresh();
    const isPrompt = event.type === "message_end" && event.message.role === "user";
    if (event.type === "snapshot" || (isPrompt && !this.firstMessage.value))
      this.#read(
        this.firstMessage,
        this.client.sessions.get(this.id).then(({ firstMessage }) => firstMessage),
      );
    if (isPrompt || event.type === "agent_settled" || event.type === "session_info_changed") this.#owner.onChange();
  }

  #applyEvent(event: RpcEvent): void {
    const { transcript } = this;
    transcript.apply(event);
    this.activity.apply(event);
    switch (event.type) {
      case "queue_update":
        this.queue.value = event;
        break;
      case "branch_changed":
        this.#hasMoved = true;
        this.#redrawIfMoved();
        break;
      case "agent_start":
      case "agent_settled":
        if (this.problem.value?.draft === undefined) this.problem.value = undefined;
        break;
      case "extension_error":
        transcript.notify(`${event.extensionPath} failed in ${event.event}: ${event.error}`, "error");
        break;
      case "extension_ui_request":
        if (event.method === "notify") transcript.notify(event.message, event.notifyType ?? "info");
        else if (event.method === "setTitle") this.title.value = event.title;
        else if (event.method === "set_editor_text") this.draft.text.value = event.text;
        else if (event.method === "setWidget")
          this.widgets.value = new Map(this.widgets.value).set(event.widgetKey, event);
        else if (event.method === "setStatus")
          this.statuses.value = new Map(this.statuses.value).set(event.statusKey, event.statusText);
        break;
    }
  }

  #load(snapshot: RpcSnapshot): void {
    const { state, steering, followUp } = snapshot;
    // Drawing it again would lose the notices, and the reader's place.
    const isUnchanged = !state.isStreaming && !this.activity.isRunning.value && this.transcript.shows(snapshot);
    if (!isUnchanged) this.transcript.load(snapshot);
    this.activity.apply(snapshot);
    this.draft.settleDoubts(snapshot);
    // The server sends those that are still set after the snapshot.
    this.statuses.value = new Map();
    this.widgets.value = new Map();
    this.title.value = undefined;
    this.state.value = state;
    this.queue.value = { steering, followUp };
    this.#read(this.models, this.client.getAvailableModels());
    this.#read(this.#serverCommands, this.client.getCommands());
  }

  #refresh(): void {
    this.#read(this.state, this.client.getState());
    this.#read(this.stats, this.client.getSessionStats());
    this.#read(this.thinkingLevels, this.client.getAvailableThinkingLevels());
    if (this.activity.isBusy.value) this.#compactable.value = undefined;
    else this.#read(this.#compactable, this.client.request({ type: "can_compact" }));
    this.refreshJobs();
  }

  /** A new snapshot takes a new connection, which must not cut the user's own requests short. */
  #redrawIfMoved(): void {
    if (!this.#hasMoved || this.#changes.value > 0) return;
    this.#hasMoved = false;
    this.connection.restart();
  }

  /** A read fails only with the connection, whose warning is already shown. */
  #read<Value>(target: { value: Value | undefined }, read: Promise<Value>): void {
    const keep = (value: Value): void => {
      target.value = value;
    };
    void Promise.allSettled([read.then(keep)]);
  }

  #ask(dialog: RpcDialog, closed: AbortSignal): Promise<DialogAnswer> {
    return new Promise((resolve) => {
      const answer = (value: DialogAnswer): void => {
        this.questions.value = this.questions.value.filter((question) => question.dialog !== dialog);
        resolve(value);
      };
      closed.addEventListener("abort", () => answer(undefined));
      this.questions.value = [...this.questions.value, { dialog, answer }];
    });
  }
}
