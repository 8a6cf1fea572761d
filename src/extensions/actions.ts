import { checkContent, checkCustomMessage, checkUsage, ensure, storable } from "./checks.ts";
import type { Scope } from "./scope.ts";
import type { ExtensionActions } from "./types.ts";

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
      session.setActiveToolsByName(names);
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
