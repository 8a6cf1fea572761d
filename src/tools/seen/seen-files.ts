// What the model last saw of each file, so that a `write` cannot replace a change that it knows nothing of.
import type { AgentMessage } from "../../agent/messages.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import type { Workspace, WorkspaceOptions } from "../../workspace/workspace.ts";
import type { ToolContext } from "../definition.ts";
import { type FileState, versionOf } from "./file-state.ts";

const MAX_FILES = 10_000;

export interface SeenStatus {
  /** The file has changed since the model saw it. */
  isOutdated: boolean;
  /** The encoding that the model named for it. */
  encoding: string | undefined;
}

interface Seen {
  /** Absent when it is only known to differ from the file's. */
  version: string | undefined;
  encoding: string | undefined;
  /** The id of the reply whose call showed that the file had changed. */
  changeShownTo?: string;
  /** How far a newer version has been read, page by page from its start. */
  rereading?: { version: string; nextLine: number };
}

export interface Page {
  firstLine: number;
  lastLine: number;
  reachedEnd: boolean;
}

export interface SeenFilesOptions extends WorkspaceOptions {
  /** Shared by the tools that were made together. In a session, the session's own is used. */
  seenFiles?: SeenFiles;
}

interface Conversation {
  cwd: string;
  messages(): AgentMessage[];
  latestReplyId(): string | undefined;
}

export class SeenFiles {
  readonly #seen = new Map<string, Seen>();
  readonly #keyOf: (path: string) => string;
  readonly #conversation: Conversation | undefined;

  /** The conversation tells of what no tool of this process showed: an attached file, or all before a resume. */
  constructor(workspace: Workspace = localWorkspace, conversation?: Conversation) {
    this.#keyOf = (path) => workspace.fileId?.(path) ?? path;
    this.#conversation = conversation;
  }

  /** Undefined if the model has never seen the file. */
  statusOf(file: FileState): Promise<SeenStatus | undefined> {
    return this.#status(file, this.#seen.get(this.#keyOf(file.path)));
  }

  async #status(file: FileState, seen: Seen | undefined): Promise<SeenStatus | undefined> {
    if (seen?.version === versionOf(file)) return { isOutdated: false, encoding: seen.encoding };
    const conversation = this.#conversation;
    const last =
      conversation && (await import("./from-history.ts")).findLastView(file, conversation.messages(), conversation.cwd);
    if (seen) return { isOutdated: !last?.hasSameText, encoding: seen.encoding };
    return last && { isOutdated: !last.hasSameText && !last.isAfterLastChange, encoding: last.encoding };
  }

  /** Searches the conversation only for a file that this process has not seen. */
  async encodingOf(file: FileState): Promise<string | undefined> {
    return (this.#seen.get(this.#keyOf(file.path)) ?? (await this.statusOf(file)))?.encoding;
  }

  sawWhole(file: FileState, encoding: string | undefined): void {
    const version = versionOf(file);
    const key = this.#keyOf(file.path);
    const old = this.#seen.get(key);
    const hasChanged = old !== undefined && old.version !== version;
    this.#set(key, {
      version,
      encoding,
      changeShownTo: hasChanged ? this.#conversation?.latestReplyId() : old?.changeShownTo,
    });
  }

  wrote(path: string, bytes: Buffer, encoding: string | undefined): void {
    this.#set(this.#keyOf(path), { version: versionOf({ bytes, size: bytes.length }), encoding });
  }

  /** A reply that reads a changed file and also writes it was composed before the model could see the change. */
  isChangeUnread(path: string): boolean {
    const reply = this.#seen.get(this.#keyOf(path))?.changeShownTo;
    return reply !== undefined && reply === this.#conversation?.latestReplyId();
  }

  /** A part does not show what changed elsewhere, so an outdated file stays so until its pages are all read. */
  async sawPart(file: FileState, encoding: string | undefined, page?: Page): Promise<void> {
    if (page?.firstLine === 1 && page.reachedEnd) return this.sawWhole(file, encoding);
    const known = await this.statusOf(file);
    if (!known?.isOutdated) return this.sawWhole(file, page ? encoding : known?.encoding);
    const key = this.#keyOf(file.path);
    const seen = this.#seen.get(key) ?? { version: undefined, encoding: known.encoding };
    const version = versionOf(file);
    const nextLine = seen.rereading?.version === version ? seen.rereading.nextLine : 1;
    if (page && page.firstLine <= nextLine) {
      if (page.reachedEnd) return this.sawWhole(file, encoding);
      seen.rereading = { version, nextLine: Math.max(nextLine, page.lastLine + 1) };
    }
    this.#set(key, seen);
  }

  /** The model knows its own edit, but learns nothing from it of a change that came before. */
  async edited(before: FileState, after: Buffer, encoding: string | undefined): Promise<void> {
    const key = this.#keyOf(before.path);
    const known = await this.#status(before, this.#seen.get(key));
    const seen = this.#seen.get(key);
    const version = known?.isOutdated ? undefined : versionOf({ bytes: after, size: after.length });
    this.#set(key, { version, encoding: encoding ?? known?.encoding, changeShownTo: seen?.changeShownTo });
  }

  #set(key: string, seen: Seen): void {
    this.#seen.delete(key);
    this.#seen.set(key, seen);
    if (this.#seen.size > MAX_FILES) this.#seen.delete(this.#seen.keys().next().value as string);
  }
}

const ofSession = new WeakMap<object, { id: string; seen: SeenFiles }>();
/** For tools that were made one by one and run outside a session, which have nothing else in common. */
const ofWorkspace = new WeakMap<Workspace, SeenFiles>();

/** For a conversation that starts over. */
export function forgetSeenFiles(history: ToolContext["sessionManager"]): void {
  ofSession.delete(history);
}

function latestReplyId(history: ToolContext["sessionManager"]): string | undefined {
  let entry = history.getLeafEntry?.();
  while (entry && entry.message?.role !== "assistant") entry = history.getEntry?.(entry.parentId ?? "");
  return entry?.id;
}

export function seenFilesOf(
  { seenFiles, workspace = localWorkspace }: SeenFilesOptions,
  ctx: ToolContext | undefined,
): SeenFiles {
  const history = ctx?.sessionManager;
  if (history) {
    const id = history.getSessionId();
    const known = ofSession.get(history);
    if (known?.id === id) return known.seen;
    const messages = (): AgentMessage[] => history.buildSessionContext?.().messages ?? [];
    const seen = new SeenFiles(workspace, { cwd: ctx.cwd, messages, latestReplyId: () => latestReplyId(history) });
    ofSession.set(history, { id, seen });
    return seen;
  }
  if (seenFiles) return seenFiles;
  const shared = ofWorkspace.get(workspace) ?? new SeenFiles(workspace);
  ofWorkspace.set(workspace, shared);
  return shared;
}
