import { existsSync, rmSync } from "node:fs";
import { messageOf, UsageError } from "../../../base/errors.ts";
import { clipped, counted } from "../../../base/text/format.ts";
import { changesFolder, deleteStore } from "../../../changes/location.ts";
import type { SessionInfo } from "../../../history/entries.ts";
import { inUse } from "../../../history/log-file.ts";
import { SessionManager } from "../../../history/session-manager.ts";
import { removeChoices } from "../../../sdk/saved-choices.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { App } from "../app.ts";
import { shortPath } from "../short-path.ts";
import { ask, createPicker, plainLine, showPicker, wordMatcher } from "./picker.ts";
import { offerFork } from "./session.ts";

const MINUTES_IN = { y: 525_600, mo: 43_200, d: 1440, h: 60, m: 1 };

export async function resume(app: App, query: string): Promise<void> {
  const view = { all: false, namedOnly: false, oldestFirst: false, paths: false };
  const flip = (option: keyof typeof view) => (): void => {
    view[option] = !view[option];
  };
  const lists: Partial<Record<"here" | "all", SessionInfo[]>> = { here: await app.runtime.listSessions() };
  const listed = (): SessionInfo[] | undefined => lists[view.all ? "all" : "here"];
  const loadAll = async (): Promise<void> => {
    const all = await app.runtime.listSessions({ all: true });
    lists.all ??= all;
    picker.refresh();
    app.tui.requestRender();
  };

  const picker = createPicker<SessionInfo>(app, {
    title: () => `${view.namedOnly ? "Named sessions" : "Sessions"} of ${view.all ? "all folders" : "this folder"}`,
    query,
    get empty() {
      return listed() ? "There are none" : "Reading…";
    },
    items(search) {
      const matches = wordMatcher(search);
      const found = (listed() ?? []).filter(
        ({ name = "", id, cwd, allMessagesText }) =>
          (name || !view.namedOnly) && (!search || matches(`${name} ${id} ${view.all ? cwd : ""} ${allMessagesText}`)),
      );
      return view.oldestFirst ? found.reverse() : found;
    },
    row: (info) => ({
      lead: info.path === app.session.sessionFile ? theme.fg("success", "✓ ") : "  ",
      label: titleOf(info),
      color: info.name ? "warning" : undefined,
      detail: `${ageOf(info.modified)} · ${counted(info.messageCount, "message")}`,
    }),
    about({ path, cwd }) {
      if (view.paths) return shortPath(path);
      return view.all ? shortPath(cwd) : "";
    },
    keys: [
      { key: "tui.select.confirm", hint: "open" },
      {
        key: "tui.input.tab",
        hint: "this folder or all",
        run() {
          flip("all")();
          if (!listed()) loadAll().catch((thrown) => app.notify(messageOf(thrown), "error"));
        },
      },
      { key: "app.session.rename", hint: "rename" },
      { key: "app.session.delete", hint: "delete" },
      { key: "app.session.deleteNoninvasive", notWhileSearching: true },
      { key: "app.session.toggleNamedFilter", hint: "named", run: flip("namedOnly") },
      { key: "app.session.toggleSort", hint: "order", run: flip("oldestFirst") },
      { key: "app.session.togglePath", hint: "path", run: flip("paths") },
    ],
  });

  for (let choice = await showPicker(app, picker); choice; choice = await showPicker(app, picker)) {
    const { item, key } = choice;
    if (key === "tui.select.confirm") return open(app, item);
    const change = key === "app.session.rename" ? rename : remove;
    await change(app, item).catch((thrown) => app.notify(messageOf(thrown), "error"));
    for (const scope of ["here", "all"] as const) {
      lists[scope] &&= lists[scope].filter(({ path }) => path !== item.path || existsSync(path));
      for (const info of lists[scope] ?? []) if (info.path === item.path) info.name = item.name;
    }
    picker.refresh();
  }
}

async function open(app: App, info: SessionInfo): Promise<void> {
  if (info.path === app.session.sessionFile) return;
  const blocker = whyNotResumable(info);
  if (blocker && !(await offerFork(app, blocker))) return;
  const { cancelled } = await app.runtime.switchSession(blocker ? await forkOf(app, info) : info.path);
  if (!cancelled) app.notify(`${blocker ? "Forked" : "Resumed"} "${titleOf(info)}"`);
}

function whyNotResumable(info: SessionInfo): string | undefined {
  if (!existsSync(info.cwd)) return `Its folder ${shortPath(info.cwd)} is gone.`;
  return isInUse(info) ? "Another process has it open." : undefined;
}

/** Returns the fork's file. */
async function forkOf({ runtime, session }: App, { path, cwd }: SessionInfo): Promise<string> {
  const folder = existsSync(cwd) ? cwd : runtime.cwd;
  const fork = SessionManager.forkFrom(path, folder, session.sessionManager.getCustomSessionDir());
  await fork.flush().finally(() => fork.close());
  return fork.getSessionFile() ?? path;
}

async function rename(app: App, info: SessionInfo): Promise<void> {
  const name = await app.input("Name of the session", info.name);
  if (name === undefined) return;
  if (info.path === app.session.sessionFile) app.session.setSessionName(name);
  else asWriter(info, (history) => history.appendSessionInfo(name));
  info.name = name.trim() || undefined;
}

async function remove(app: App, info: SessionInfo): Promise<void> {
  if (info.path === app.session.sessionFile) throw new UsageError("This session is open. Start a /new one first.");
  const intro = `"${titleOf(info)}" has ${counted(info.messageCount, "message")}. This cannot be undone.`;
  const agreed = await ask(app, "Delete the session?", intro, [
    { value: false, label: "Keep it" },
    { value: true, label: "Delete it" },
  ]);
  if (!agreed) return;
  asWriter(info, (history) => {
    removeChoices(app.runtime.services.agentDir, history.getHeader(), info.path);
    rmSync(info.path);
    deleteStore(changesFolder(app.runtime.services.agentDir), info.id);
  });
}

/** Holds the session's lock meanwhile, so that nothing changes under another process. */
function asWriter({ path }: SessionInfo, change: (history: SessionManager) => unknown): void {
  if (!existsSync(path)) throw new UsageError(`There is no session file ${path}.`);
  const history = SessionManager.open(path);
  try {
    history.claim();
    change(history);
  } finally {
    history.close();
  }
}

function isInUse(info: SessionInfo): boolean {
  try {
    asWriter(info, () => {});
    return false;
  } catch (thrown) {
    if (messageOf(thrown) === inUse(info.path).message) return true;
    throw thrown;
  }
}

function titleOf({ name, firstMessage }: SessionInfo): string {
  return clipped(plainLine(name || firstMessage), 120);
}

function ageOf(time: Date): string {
  const minutes = (Date.now() - time.getTime()) / 60_000;
  for (const [unit, length] of Object.entries(MINUTES_IN))
    if (minutes >= length) return `${Math.floor(minutes / length)}${unit} ago`;
  return "now";
}
