import { batch, computed, type Signal, signal } from "@preact/signals";
import type { RpcNotice } from "../../src/protocol/dialogs.ts";
import type { RpcEvent, RpcSessionState, RpcSnapshot } from "../../src/protocol/types.ts";
import { duration } from "../format.ts";
import { storedText } from "./storage.ts";
import { Transcript } from "./transcript.ts";

type Widget = Extract<RpcNotice, { method: "setWidget" }>;

const COMPACTING = "Compacting the conversation";

/** What a session's events say of it. */
export class SessionView {
  readonly transcript = new Transcript();
  readonly state = signal<RpcSessionState>();
  readonly queue = signal<{ steering: readonly string[]; followUp: readonly string[] }>({ steering: [], followUp: [] });
  readonly statuses = signal(new Map<string, string | undefined>());
  readonly widgets = signal(new Map<string, Widget>());
  /** The title that an extension gave the window. */
  readonly title = signal<string>();
  readonly draft: Signal<string>;
  readonly #isRunning = signal(false);
  readonly #detour = signal<string>();
  /** What the session is busy with, if anything. */
  readonly activity = computed(() => this.#detour.value ?? (this.#isRunning.value ? "Working" : undefined));

  constructor(id: string) {
    this.draft = storedText(`draft:${id}`);
  }

  /** Puts texts before the draft, which the user may have begun meanwhile. */
  protected restore(...texts: string[]): void {
    this.draft.value = [...texts, this.draft.value].filter(Boolean).join("\n\n");
  }

  protected follow(event: RpcEvent): void {
    const { transcript } = this;
    transcript.apply(event);
    switch (event.type) {
      case "snapshot":
        batch(() => this.#load(event));
        break;
      case "agent_start":
      case "agent_settled":
        this.#isRunning.value = event.type === "agent_start";
        this.#detour.value = undefined;
        break;
      case "queue_update":
        this.queue.value = event;
        break;
      case "auto_retry_start":
      case "summarization_retry_scheduled":
        this.#detour.value = `Retrying in ${duration(event.delayMs)}`;
        break;
      case "auto_retry_end":
      case "summarization_retry_finished":
        if (this.#detour.value !== COMPACTING) this.#detour.value = undefined;
        break;
      case "compaction_start":
      case "summarization_retry_attempt_start":
        this.#detour.value = COMPACTING;
        break;
      case "compaction_end":
        this.#detour.value = undefined;
        break;
      case "extension_error":
        transcript.notify(`${event.extensionPath} failed in ${event.event}: ${event.error}`, "error");
        break;
      case "extension_ui_request":
        if (event.method === "notify") transcript.notify(event.message, event.notifyType ?? "info");
        else if (event.method === "setTitle") this.title.value = event.title;
        else if (event.method === "set_editor_text") this.draft.value = event.text;
        else if (event.method === "setWidget")
          this.widgets.value = new Map(this.widgets.value).set(event.widgetKey, event);
        else if (event.method === "setStatus")
          this.statuses.value = new Map(this.statuses.value).set(event.statusKey, event.statusText);
        break;
    }
  }

  #load(snapshot: RpcSnapshot): void {
    const { state, messages, steering, followUp } = snapshot;
    const { transcript } = this;
    // Drawing it again would lose the notices, and the reader's place.
    const isUnchanged = !state.isStreaming && !this.#isRunning.value && transcript.endsAt(messages.at(-1));
    if (!isUnchanged) transcript.load(snapshot);
    // The server sends those that are still set after the snapshot.
    this.statuses.value = new Map();
    this.widgets.value = new Map();
    this.title.value = undefined;
    this.state.value = state;
    this.queue.value = { steering, followUp };
    this.#isRunning.value = state.isStreaming;
    this.#detour.value = state.isCompacting ? COMPACTING : undefined;
  }
}
