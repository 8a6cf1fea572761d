import type { HookResult, ThinkingLevel } from "../../agent/hooks.ts";
import type { NativeProvider } from "../../ai/providers/provider-object.ts";
import type { UserMessage } from "../../ai/types/messages.ts";
import type { Model } from "../../ai/types/model.ts";
import type { Loose } from "../../base/loose.ts";
import type { Settings } from "../../config/settings-manager.ts";
import type { UsageEntry } from "../../history/entries.ts";
import type { ProviderConfig } from "../../models/provider.ts";
import type { SlashCommandInfo } from "../../resources/commands.ts";
import type { CustomMessageInput, CustomMessageOptions, SendUserMessageOptions } from "../../session/input/options.ts";
import type { ToolInfo, ToolNamespace } from "../../session/tools/traits.ts";
import type { ExtensionCommandContext, ExtensionContext, ProjectTrustContext } from "./context.ts";
import type {
  ExtensionEventOf,
  ExtensionEventType,
  ExtensionResultOf,
  ProjectTrustEvent,
  ProjectTrustEventResult,
  RegisteredMcpServer,
} from "./events.ts";
import type { AutocompleteItem } from "./terminal.ts";
import type {
  EntryRenderer,
  MarkdownTransformer,
  MarkdownTransformerOptions,
  MessageRenderer,
  ToolDefinition,
  ToolRendererResolver,
} from "./tools.ts";

export type ExtensionHandler<Event, Result = undefined> = (event: Event, ctx: ExtensionContext) => HookResult<Result>;
export type ProjectTrustHandler = (
  event: ProjectTrustEvent,
  ctx: ProjectTrustContext,
) => ProjectTrustEventResult | Promise<ProjectTrustEventResult>;

type HandlerOf<Type extends ExtensionEventType> = Type extends "project_trust"
  ? ProjectTrustHandler
  : ExtensionHandler<ExtensionEventOf<Type>, ExtensionResultOf<Type>>;

/** One generic signature would widen the literals that a handler returns, such as `action: "handled"`. */
type Overloads<Each> = (Each extends unknown ? (one: Each) => void : never) extends (all: infer All) => void
  ? All
  : never;

export interface CommandOptions {
  description?: string;
  getArgumentCompletions?: (prefix: string) => AutocompleteItem[] | null | Promise<AutocompleteItem[] | null>;
  handler: (args: string, ctx: ExtensionCommandContext) => Promise<void> | void;
}

export interface ShortcutOptions {
  description?: string;
  handler: (ctx: ExtensionContext) => Promise<void> | void;
}

export type FlagOptions = { description?: string } & (
  | { type: "boolean"; default?: boolean }
  | { type: "string"; default?: string }
);

export interface ExecOptions {
  signal?: AbortSignal;
  /** In milliseconds. */
  timeout?: number;
  cwd?: string;
  /** The most bytes of stdout and stderr together. A command that writes more is stopped. */
  maxBuffer?: number;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  code: number;
  killed: boolean;
  truncated: boolean;
}

export interface EventBus {
  emit(channel: string, data: unknown): void;
  on(channel: string, handler: (data: unknown) => void): () => void;
}

export interface PendingNamespace {
  namespace: ToolNamespace;
  ready: Promise<void>;
}

export type UsageRecord = Pick<UsageEntry, "kind" | "provider" | "model" | "usage" | "note">;

/** The part of the API that acts on the session, and so cannot be used while the extension loads. */
export interface ExtensionActions {
  sendMessage<T = unknown>(message: CustomMessageInput<T>, options?: CustomMessageOptions): void;
  sendUserMessage(content: UserMessage["content"], options?: SendUserMessageOptions): void;
  /** Stores data in the session. The model never sees it. */
  appendEntry<T = unknown>(customType: string, data?: T): void;
  appendUsage(record: UsageRecord): void;
  setSessionName(name: string): void;
  getSessionName(): string | undefined;
  setLabel(entryId: string, label: string | undefined): void;
  getActiveTools(): string[];
  getAllTools(): ToolInfo[];
  setActiveTools(toolNames: string[]): void;
  getSettings(): Settings;
  getCommands(): SlashCommandInfo[];
  /** Resolves to `false` when the model has no key. */
  setModel(model: Model): Promise<boolean>;
  getThinkingLevel(): ThinkingLevel;
  setThinkingLevel(level: ThinkingLevel): void;
}

export interface ExtensionAPI extends ExtensionActions {
  /** Returns a function that removes the handler. */
  on: Overloads<
    { [Type in ExtensionEventType]: (event: Type, handler: HandlerOf<Type>) => () => void }[ExtensionEventType]
  >;
  registerTool<const TParams extends object = object, TDetails = unknown, TState = Loose>(
    tool: ToolDefinition<TParams, TDetails, TState>,
  ): void;
  registerCommand(name: string, options: CommandOptions): void;
  registerShortcut(shortcut: string, options: ShortcutOptions): void;
  registerFlag(name: string, options: FlagOptions): void;
  /** While the extension loads, this is the flag's default. */
  getFlag(name: string): boolean | string | undefined;
  registerMessageRenderer<T = unknown>(customType: string, renderer: MessageRenderer<T>): void;
  registerEntryRenderer<T = unknown>(customType: string, renderer: EntryRenderer<T>): void;
  registerMarkdownTransformer(transformer: MarkdownTransformer, options?: MarkdownTransformerOptions): void;
  registerToolRenderer(resolver: ToolRendererResolver): void;
  registerProvider(provider: NativeProvider): void;
  registerProvider(name: string, config: ProviderConfig): void;
  unregisterProvider(name: string): void;
  /** Says that tools named `<namespace>__…` will be registered by the time that `ready` settles. */
  registerPendingNamespace(namespace: ToolNamespace, ready: Promise<unknown>): void;
  getPendingNamespaces(): PendingNamespace[];
  registerMcpServer(name: string, config: RegisteredMcpServer["config"]): void;
  unregisterMcpServer(name: string): void;
  getMcpServers(): RegisteredMcpServer[];
  /** Runs a program, with no shell. */
  exec(command: string, args: string[], options?: ExecOptions): Promise<ExecResult>;
  events: EventBus;
}

export type ExtensionFactory = (pi: ExtensionAPI) => void | Promise<void>;

export type InlineExtension =
  | ExtensionFactory
  | {
      name: string;
      factory: ExtensionFactory;
      /** Left out of the lists that a terminal shows. */
      hidden?: boolean;
      /** Says whether it has work of its own. If not, it loads only beside another extension, which may give it some. */
      isNeeded?: () => boolean;
      /** Gives way to another extension that has a tool, command or flag of the same name. */
      replaceable?: boolean;
      builtin?: boolean;
    };
