import type { SlashCommandInfo } from "../resources/commands.ts";
import type { SessionActions } from "../session/facade/actions.ts";
import type { SessionParts } from "../session/parts.ts";
import type { Dispatch } from "./dispatch.ts";
import type { ExtensionBindings, ExtensionRuntime } from "./types.ts";

/** The session that extensions run in, and its host. */
export interface ExtensionSetting {
  session: SessionActions & { getCommands(): SlashCommandInfo[]; reload(): Promise<void> };
  parts: SessionParts;
  /** A host may bind again, so read from this at each use. */
  bindings: ExtensionBindings;
}

/** What the parts of one runner share. */
export interface Scope extends ExtensionSetting {
  runtime: ExtensionRuntime;
  dispatch: Dispatch;
  /** Work that extensions began and that nobody awaits. */
  background: Set<Promise<unknown>>;
}
