import { errorOf, UsageError } from "../base/errors.ts";
import { ModelRegistry } from "../models/model-registry.ts";
import { inBackground } from "./actions.ts";
import { assertLive, checkContent, checkCustomMessage } from "./checks.ts";
import type { Scope } from "./scope.ts";
import { createSessionUI, hasUI } from "./session-ui.ts";
import type { ExtensionCommandContext, ExtensionContext, ReplacedSessionContext } from "./types.ts";

/** The members of both, read afresh at each use, and refused once the session has gone. */
export function extend<Base extends object, More extends object>(
  { runtime }: Scope,
  base: Base,
  more: More,
): Base & More {
  const members = Object.defineProperties(
    {},
    { ...Object.getOwnPropertyDescriptors(base), ...Object.getOwnPropertyDescriptors(more) },
  );
  return new Proxy(members as Base & More, {
    get(target, key) {
      if (Object.hasOwn(target, key)) assertLive(runtime);
      return Reflect.get(target, key);
    },
  });
}

export function createContext(scope: Scope): ExtensionContext {
  const { session, port, bindings } = scope;
  const members: ExtensionContext = {
    ui: createSessionUI(scope),
    cwd: port.cwd,
    sessionManager: session.sessionManager,
    modelRegistry: new ModelRegistry(session.modelRuntime),
    get mode() {
      return bindings.mode ?? "print";
    },
    get hasUI() {
      return hasUI(scope);
    },
    get model() {
      return session.model;
    },
    get scopedModels() {
      return session.scopedModels;
    },
    get thinkingLevel() {
      return session.thinkingLevel;
    },
    get signal() {
      return port.settling ? undefined : port.runSignal;
    },
    isIdle: () => session.isIdle || port.settling !== undefined,
    isProjectTrusted: () => session.settingsManager.isProjectTrusted(),
    abort() {
      if (bindings.abortHandler) bindings.abortHandler();
      else void port.halt();
    },
    hasPendingMessages: () => session.agent.hasQueuedMessages(),
    shutdown: () => bindings.shutdownHandler?.(),
    getContextUsage: () => session.getContextUsage(),
    getSystemPrompt: () => session.systemPrompt,
    compact({ customInstructions, onComplete, onError } = {}) {
      inBackground(scope, "<session>", "compact", async () => {
        if (port.settling) await port.settling;
        const fail = onError && ((thrown: unknown): void => onError(errorOf(thrown)));
        await session.compact(customInstructions).then(onComplete, fail);
      });
    },
  };
  return extend(scope, members, {});
}

export function createCommandContext(scope: Scope, context: ExtensionContext): ExtensionCommandContext {
  const { session, port, bindings } = scope;
  const noRuntime = async (): Promise<never> => {
    throw new UsageError("This host cannot replace its session. It needs an AgentSessionRuntime for that.");
  };
  return extend(scope, context, {
    getSystemPromptOptions: () => port.promptOptions("session"),
    waitForIdle: () => session.waitForIdle(),
    navigateTree: session.navigateTree.bind(session),
    reload: () => session.reload(),
    newSession: noRuntime,
    fork: noRuntime,
    switchSession: noRuntime,
    ...bindings.commandContextActions,
  });
}

export function createReplacedContext(scope: Scope, context: ExtensionContext): ReplacedSessionContext {
  const senders: Pick<ReplacedSessionContext, "sendMessage" | "sendUserMessage"> = {
    async sendMessage(message, options) {
      checkCustomMessage(message);
      await scope.session.sendCustomMessage(message, options);
    },
    async sendUserMessage(content, options) {
      checkContent(content);
      await scope.session.sendUserMessage(content, options);
    },
  };
  return extend(scope, createCommandContext(scope, context), senders);
}
