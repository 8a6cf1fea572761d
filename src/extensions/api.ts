import { resolve } from "node:path";
import type { NativeProvider } from "../ai/providers/provider-object.ts";
import { onAbort } from "../base/async/abort.ts";
import { warnOfListener } from "../base/async/listeners.ts";
import { messageOf } from "../base/errors.ts";
import { isRecord, storable } from "../base/json/json.ts";
import type { Loose } from "../base/loose.ts";
import { nativeConfig } from "../models/native-provider.ts";
import type { ProviderConfig } from "../models/provider.ts";
import { assertVirtualModel, type VirtualModelDefinition } from "../models/virtual-models.ts";
import { assertDeclarable } from "../session/tools/tool-set.ts";
import { assertLinked, assertLive, checkContent, checkCustomMessage, checkUsage, ensure } from "./checks.ts";
import { createEventBus } from "./event-bus.ts";
import type { Scope } from "./scope.ts";
import type { FlagOptions } from "./types/api.ts";
import type { EventBus, Extension, ExtensionActions, ExtensionAPI, ExtensionRuntime } from "./types.ts";

const ACTIONS = [
  "sendMessage",
  "sendUserMessage",
  "appendEntry",
  "appendUsage",
  "setSessionName",
  "getSessionName",
  "setLabel",
  "getActiveTools",
  "getAllTools",
  "setActiveTools",
  "getSettings",
  "getCommands",
  "setModel",
  "getThinkingLevel",
  "setThinkingLevel",
] as const satisfies (keyof ExtensionActions)[];

const TRANSCRIPT_MESSAGES = ["user", "assistant", "assistant-thinking"];

type Methods = Record<string, (...args: Loose[]) => unknown>;
type Shared = Pick<
  ExtensionAPI,
  Extract<keyof ExtensionAPI, `${string}${"Provider" | "VirtualModel" | "Namespace" | "McpServer"}${string}`>
>;
type Own = Omit<ExtensionAPI, keyof ExtensionActions | keyof Shared | "exec" | "events">;

/** The `pi` object of one extension. */
export function createApi(extension: Extension, runtime: ExtensionRuntime, cwd: string): ExtensionAPI {
  const exec: ExtensionAPI["exec"] = async (command, args, options) =>
    (await import("./exec.ts")).execCommand(command, args, resolve(cwd, options?.cwd ?? "."), options);
  const methods: Methods = {
    ...ownRegistrations(extension, runtime),
    ...sharedRegistrations(extension.path, runtime),
    exec,
  };
  for (const name of ACTIONS) {
    methods[name] = (...args) => {
      assertLinked(runtime.link, name);
      return Reflect.apply(runtime.link.actionsFor(extension.path)[name], undefined, args);
    };
  }
  const guarded = Object.entries(methods).map(([name, method]) => [
    name,
    (...args: unknown[]): unknown => {
      assertLive(runtime);
      return method(...args);
    },
  ]);
  return { ...Object.fromEntries(guarded), events: busFor(extension.path, runtime) };
}

function ownRegistrations(extension: Extension, runtime: ExtensionRuntime): Own {
  const { path: extensionPath, sourceInfo, handlers } = extension;
  return {
    on(event: string, handler: (event: Loose, ctx: Loose) => unknown) {
      ensure(typeof handler === "function", `pi.on("${event}") needs a function.`);
      // A function of its own tells two registrations of one handler apart.
      const entry: typeof handler = (...args) => handler(...args);
      handlers.set(event, [...(handlers.get(event) ?? []), entry]);
      return () => void handlers.set(event, handlers.get(event)?.filter((other) => other !== entry) ?? []);
    },
    registerTool(definition) {
      assertDeclarable(definition);
      extension.tools.set(definition.name, { definition, sourceInfo });
      runtime.link?.addTool({ definition, sourceInfo });
    },
    registerCommand(name, options) {
      ensure(typeof name === "string" && /^\S+$/.test(name), `The command name "${name}" must be one word.`);
      ensure(typeof options?.handler === "function", `The command "${name}" needs a "handler" function.`);
      extension.commands.set(name, { ...options, name, sourceInfo });
    },
    registerShortcut(shortcut, options) {
      ensure(typeof options?.handler === "function", `The shortcut "${shortcut}" needs a "handler" function.`);
      extension.shortcuts.set(shortcut, { ...options, shortcut, extensionPath });
    },
    registerFlag(name, options) {
      const type = options?.type ?? (typeof options?.default === "boolean" ? "boolean" : "string");
      ensure(["boolean", "string"].includes(type), `The "type" of the flag "${name}" must be "boolean" or "string".`);
      extension.flags.set(name, { ...({ ...options, type } as FlagOptions), name, extensionPath });
    },
    getFlag(name) {
      const flag = extension.flags.get(name);
      return flag && (runtime.flagValues.get(name) ?? flag.default);
    },
    registerMessageRenderer: (customType, renderer) => void extension.messageRenderers.set(customType, renderer),
    registerEntryRenderer: (customType, renderer) => void extension.entryRenderers?.set(customType, renderer),
    registerToolRenderer: (resolver) => void extension.toolRenderers?.push(resolver),
    registerMarkdownTransformer(transform, options) {
      const types: readonly string[] = options?.messageTypes ?? TRANSCRIPT_MESSAGES;
      extension.markdownTransformer = (markdown, context) =>
        types.includes(context.messageType) ? transform(markdown, context) : markdown;
    },
  };
}

function sharedRegistrations(extensionPath: string, runtime: ExtensionRuntime): Shared {
  const { mcpServers, pendingNamespaces } = runtime;
  const changeProvider = (name: string, config?: ProviderConfig): void => {
    runtime.pendingProviderRegistrations.push({ name, config, extensionPath });
    runtime.link?.applyProviders();
  };
  const changeVirtualModel = (name: string, id: string, definition?: VirtualModelDefinition): void => {
    runtime.pendingProviderRegistrations.push({ name, virtualModel: { id, definition }, extensionPath });
    runtime.link?.applyProviders();
  };
  return {
    registerVirtualModel(model) {
      assertVirtualModel(model);
      changeVirtualModel(model.provider, model.id, {
        ...model,
        route(request: Loose) {
          ensure(runtime.link, "Its extension has no session yet.");
          return model.route(request, runtime.link.context());
        },
      });
    },
    unregisterVirtualModel: (provider, id) => changeVirtualModel(provider, id),
    registerProvider(provider: string | NativeProvider, config?: ProviderConfig) {
      if (typeof provider !== "string") {
        const native = nativeConfig(provider);
        changeProvider(provider.id);
        return changeProvider(provider.id, native);
      }
      ensure(isRecord(config), `The provider "${provider}" needs a configuration.`);
      changeProvider(provider, config);
    },
    unregisterProvider: (name) => changeProvider(name),
    registerPendingNamespace(namespace, ready) {
      const pending = { namespace, ready: Promise.resolve(ready).then(() => {}) };
      const settle = (): unknown =>
        pendingNamespaces.get(namespace.name) === pending && pendingNamespaces.delete(namespace.name);
      pendingNamespaces.set(namespace.name, pending);
      pending.ready.then(settle, settle);
    },
    getPendingNamespaces: () => [...pendingNamespaces.values()],
    registerMcpServer(name, config) {
      const owner = mcpServers.get(name)?.extensionPath ?? extensionPath;
      ensure(owner === extensionPath, `The MCP server "${name}" is already registered by ${owner}.`);
      ensure(/^[\w-]+$/.test(name), `The MCP server name "${name}" must be letters, digits, _ or -.`);
      ensure(
        typeof (config?.command ?? config?.url) === "string",
        `The MCP server "${name}" needs a "command" or a "url".`,
      );
      mcpServers.set(name, { name, config: structuredClone(config), extensionPath });
      runtime.link?.mcpServersChanged();
    },
    unregisterMcpServer(name) {
      if (mcpServers.get(name)?.extensionPath !== extensionPath) return;
      mcpServers.delete(name);
      runtime.link?.mcpServersChanged();
    },
    getMcpServers: () => structuredClone([...mcpServers.values()]),
  };
}

/** The bus may be the host's, and outlive the session. An extension's subscriptions do not. */
function busFor(extensionPath: string, runtime: ExtensionRuntime): EventBus {
  runtime.ownEventBus ??= createEventBus();
  const bus = runtime.eventBus ?? runtime.ownEventBus;
  return {
    emit: (channel, data) => bus.emit(channel, data),
    on(channel, handler) {
      const unsubscribe = bus.on(channel, async (data) => {
        try {
          await handler(data);
        } catch (thrown) {
          if (runtime.link) runtime.link.report(extensionPath, channel, thrown);
          else warnOfListener(`${extensionPath}: ${messageOf(thrown)}`);
        }
      });
      const stopListening = onAbort(runtime.lifetime.signal, unsubscribe);
      return () => {
        stopListening();
        unsubscribe();
      };
    },
  };
}

/** Starts work that the extension does not wait for. Its failure is reported, and a host can wait for its end. */
export function inBackground(
  { background, dispatch }: Scope,
  extensionPath: string,
  event: string,
  work: () => Promise<unknown>,
): void {
  const task = work()
    .catch((thrown: unknown) => dispatch.report(extensionPath, event, thrown))
    .finally(() => background.delete(task));
  background.add(task);
}

export function createActions(scope: Scope, extensionPath: string): ExtensionActions {
  const { session, port } = scope;
  const history = session.sessionManager;
  const checkDelivery = (deliverAs: string | undefined, ...others: string[]): void => {
    const known = ["steer", "followUp", ...others];
    ensure(
      deliverAs === undefined || known.includes(deliverAs),
      `"deliverAs" takes ${known.join(", ")}, not "${deliverAs}".`,
    );
  };
  return {
    sendMessage: (message, options) =>
      inBackground(scope, extensionPath, "send_message", async () => {
        checkCustomMessage(message);
        checkDelivery(options?.deliverAs, "nextTurn");
        await session.sendCustomMessage(storable({ ...message, display: Boolean(message.display) }), options);
      }),
    sendUserMessage: (content, options) =>
      inBackground(scope, extensionPath, "send_user_message", async () => {
        checkContent(content);
        checkDelivery(options?.deliverAs);
        await session.sendUserMessage(content, options);
      }),
    appendEntry(customType, data) {
      ensure(typeof customType === "string", "pi.appendEntry() needs the entry's type, as a string.");
      port.announceEntry(history.appendCustomEntry(customType, storable(data)));
    },
    appendUsage({ kind, provider, model, usage, note }) {
      checkUsage(usage ?? null);
      port.announceEntry(history.appendUsage(kind, provider, model, storable(usage), note).id);
    },
    setSessionName: (name) => session.setSessionName(name),
    getSessionName: () => session.sessionName,
    setLabel: (entryId, label) => void history.appendLabelChange(entryId, label),
    getActiveTools: () => session.getActiveToolNames(),
    getAllTools: () => session.getAllTools(),
    setActiveTools(names) {
      ensure(Array.isArray(names), "pi.setActiveTools() needs a list of names.");
      port.setActiveTools(names);
    },
    getSettings: () => session.settingsManager.getSettings(),
    getCommands: () => session.getCommands(),
    async setModel(model) {
      if (!session.modelRuntime.hasConfiguredAuth(model.provider)) return false;
      await session.setModel(model);
      return true;
    },
    getThinkingLevel: () => session.thinkingLevel,
    setThinkingLevel: (level) => session.setThinkingLevel(level),
  };
}
