import { signal } from "@preact/signals";
import { messageOf, UsageError } from "../../src/base/errors.ts";
import { HttpError, HttpSessions, type ServedSession, type ServerOptions } from "../../src/client/browser.ts";
import { linkTo, replaceUrl, sessionInUrl, takeToken } from "./address.ts";
import { Session } from "./session.ts";
import { readStored, writeStored } from "./storage.ts";

const PAGE_SIZE = 30;
const RETRY_MS = 3000;

const statusOf = (thrown: unknown): number | undefined => (thrown instanceof HttpError ? thrown.status : undefined);

/** The token, the list of sessions, and which of them is open. */
export class AppState {
  readonly access = signal<"unknown" | "granted" | "missing" | "refused">("unknown");
  readonly sessions = signal<ServedSession[]>([]);
  readonly hasMore = signal(false);
  readonly session = signal<Session>();
  readonly failure = signal<string>();
  readonly isInView = signal(!document.hidden);
  readonly #server: ServerOptions = {
    url: new URL(".", location.href),
    token: readStored("token"),
    reconnectTimeoutMs: RETRY_MS,
  };
  #pages = 1;
  #listings = 0;

  /** Without a token it still tries, since a host may have its own authentication. */
  async openFromUrl(): Promise<void> {
    const token = takeToken();
    if (token !== undefined || this.access.value !== "granted") await this.signIn(token ?? this.#server.token);
    else this.#open(sessionInUrl() ?? this.sessions.value[0]?.id);
  }

  async signIn(token: string | undefined): Promise<void> {
    this.#server.token = token;
    writeStored("token", token);
    this.#open(undefined);
    await this.#attempt(async () => {
      await this.#list();
      this.access.value = "granted";
      await this.#show(sessionInUrl() ?? this.sessions.value[0]?.id);
    });
  }

  /** A failure is left for the next action to report. */
  refresh(): void {
    if (this.access.value === "granted" && this.isInView.value) void Promise.allSettled([this.#list()]);
  }

  async showMore(): Promise<void> {
    this.#pages++;
    await this.#attempt(() => this.#list());
  }

  async create(): Promise<void> {
    await this.#attempt(async () => {
      location.hash = linkTo(await this.#api.create());
      await this.#list();
    });
  }

  async delete(id: string): Promise<void> {
    await this.#attempt(async () => {
      const wasOpen = this.session.value?.id === id;
      if (wasOpen) this.#open(undefined);
      try {
        await this.#api.delete(id);
        writeStored(`draft:${id}`, undefined);
      } finally {
        await this.#list();
        const sessions = this.sessions.value;
        if (wasOpen) await this.#show((sessions.find((one) => one.id === id) ?? sessions[0])?.id);
      }
    });
  }

  get #api(): HttpSessions {
    return new HttpSessions(this.#server);
  }

  async #list(): Promise<void> {
    const listing = ++this.#listings;
    const sessions = new Map<string, ServedSession>();
    let cursor: string | undefined;
    for (let page = 0; page < this.#pages && (page === 0 || cursor); page++) {
      const found = await this.#api.list({ limit: PAGE_SIZE, cursor });
      for (const session of found.sessions) sessions.set(session.id, session);
      cursor = found.nextCursor;
    }
    if (listing !== this.#listings) return;
    this.sessions.value = [...sessions.values()];
    this.hasMore.value = cursor !== undefined;
  }

  /** With no id, it shows a new session. */
  async #show(id: string | undefined): Promise<void> {
    const shown = id ?? (await this.#api.create());
    replaceUrl(shown);
    this.#open(shown);
    if (!id) await this.#list();
  }

  #open(id: string | undefined): void {
    if (id === this.session.value?.id) return;
    this.session.value?.close();
    this.failure.value = undefined;
    this.session.value =
      id === undefined
        ? undefined
        : new Session(this.#server, id, {
            onChange: () => this.refresh(),
            isInView: this.isInView,
            onLost: (error) => {
              this.#open(undefined);
              this.#fail(error);
              this.refresh();
            },
          });
  }

  async #attempt(work: () => Promise<void>): Promise<void> {
    this.failure.value = undefined;
    await work().catch((thrown: unknown) => this.#fail(thrown));
  }

  #fail(thrown: unknown): void {
    // The client itself refuses a token that no header can carry.
    if (statusOf(thrown) === 401 || thrown instanceof UsageError) {
      this.#open(undefined);
      this.access.value = this.#server.token ? "refused" : "missing";
      writeStored("token", undefined);
    } else {
      const isGone = statusOf(thrown) === 404 && this.access.value === "granted";
      this.failure.value = isGone ? "This session no longer exists." : messageOf(thrown);
    }
  }
}
