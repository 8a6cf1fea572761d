import type { Loose } from "../../base/loose.ts";
import type { SourceInfo } from "../../base/source-info.ts";
import type { ProviderConfig } from "../../models/provider.ts";
import type {
  CommandOptions,
  EventBus,
  ExtensionActions,
  ExtensionFactory,
  FlagOptions,
  PendingNamespace,
  ShortcutOptions,
} from "./api.ts";
import type { ExtensionCommandContextActions } from "./context.ts";
import type { RegisteredMcpServer } from "./events.ts";
import type {
  AnyToolDefinition,
  EntryRenderer,
  MarkdownTransformer,
  MessageRenderer,
  ToolRendererResolver,
} from "./tools.ts";
import type { DialogHandlers, ExtensionMode, ExtensionUIContext } from "./ui.ts";

export type RegisteredTool = { definition: AnyToolDefinition; sourceInfo: SourceInfo };
export type RegisteredCommand = CommandOptions & { name: string; sourceInfo: SourceInfo };
/** Commands that share a name are called as `name:1`, `name:2` and so on. */
export type ResolvedCommand = RegisteredCommand & { invocationName: string };
export type ExtensionFlag = FlagOptions & { name: string; extensionPath: string };
export type ExtensionShortcut = ShortcutOptions & { shortcut: string; extensionPath: string };

/** What one extension has registered. */
export interface Extension {
  path: string;
  resolvedPath: string;
  hidden?: boolean;
  replaceable?: boolean;
  sourceInfo: SourceInfo;
  handlers: Map<string, ((event: Loose, ctx: Loose) => unknown)[]>;
  tools: Map<string, RegisteredTool>;
  commands: Map<string, RegisteredCommand>;
  flags: Map<string, ExtensionFlag>;
  shortcuts: Map<string, ExtensionShortcut>;
  messageRenderers: Map<string, MessageRenderer<Loose>>;
  entryRenderers?: Map<string, EntryRenderer<Loose>>;
  toolRenderers?: ToolRendererResolver[];
  markdownTransformer?: MarkdownTransformer;
  /** Evaluates the extension afresh, for a further session. */
  importFactory?: () => Promise<ExtensionFactory>;
}

export interface ExtensionError {
  extensionPath: string;
  event: string;
  error: string;
  stack?: string;
}

/** How loaded extensions reach the session that has taken them. */
export interface SessionLink {
  actionsFor(extensionPath: string): ExtensionActions;
  addTool(tool: RegisteredTool): void;
  applyProviders(): void;
  mcpServersChanged(): void;
  report(extensionPath: string, event: string, thrown: unknown): void;
}

/** What the extensions of one session share. */
export interface ExtensionRuntime {
  flagValues: Map<string, boolean | string>;
  /** Not yet applied to the models. One without a `config` removes its provider. */
  pendingProviderRegistrations: { name: string; config?: ProviderConfig; extensionPath: string }[];
  /** The providers that were applied. */
  providers: Set<string>;
  mcpServers: Map<string, RegisteredMcpServer>;
  pendingNamespaces: Map<string, PendingNamespace>;
  /** The host's, which other sessions may share. */
  eventBus?: EventBus;
  ownEventBus?: EventBus;
  /** Whether a session has these extensions. */
  isTaken?: boolean;
  link?: SessionLink;
  /** Aborts when the session is replaced, reloaded or disposed. */
  lifetime: AbortController;
}

export interface LoadExtensionsResult {
  extensions: Extension[];
  errors: { path: string; error: string }[];
  warnings?: { path: string; warning: string }[];
  runtime: ExtensionRuntime;
}

/** What a host gives a session's extensions. */
export interface ExtensionBindings extends DialogHandlers {
  /** A whole user interface, in place of `onDialog` and `onNotice`. */
  uiContext?: ExtensionUIContext;
  mode?: ExtensionMode;
  commandContextActions?: Partial<ExtensionCommandContextActions>;
  abortHandler?: () => void;
  shutdownHandler?: () => void;
  /** Told in a reload, between the end of the old extensions and the start of the new. */
  onUnload?: () => void;
  /** By default a failure becomes a process warning. */
  onError?: (error: ExtensionError) => void;
}
