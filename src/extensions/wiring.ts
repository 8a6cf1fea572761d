import type { AgentSessionEvent } from "../session/events.ts";
import type { SessionTool } from "../session/tools/traits.ts";
import { createActions, inBackground } from "./actions.ts";
import type { ExtensionCatalog } from "./catalog.ts";
import { applyProviders } from "./providers.ts";
import type { Scope } from "./scope.ts";
import type { RegisteredTool } from "./types.ts";

/** Joins loaded extensions to their session. Returns a function that parts them again. */
export function wire(scope: Scope, catalog: ExtensionCatalog, isStarted: () => boolean): () => void {
  const { session, port, runtime, dispatch } = scope;
  const addTools = (tools: RegisteredTool[]): void => {
    for (const tool of tools) port.addTool(guarded(scope, tool), tool.sourceInfo);
  };
  runtime.link = {
    actionsFor: (extensionPath) => createActions(scope, extensionPath),
    addTool: (tool) => addTools(catalog.getToolDefinition(tool.definition.name) === tool.definition ? [tool] : []),
    applyProviders() {
      inBackground(scope, "<session>", "register_provider", () =>
        applyProviders(runtime, session.modelRuntime, (path, thrown) =>
          dispatch.report(path, "register_provider", thrown),
        ),
      );
      // The session's model may have been given a new address.
      const model = session.model && session.modelRuntime.getModel(session.model.provider, session.model.id);
      if (model && runtime.providers.has(model.provider)) session.agent.state.model = model;
    },
    mcpServersChanged() {
      if (!isStarted()) return;
      reportUnconnectedServers(scope);
      void dispatch.notify({ type: "mcp_servers_change", servers: structuredClone([...runtime.mcpServers.values()]) });
    },
    report: (extensionPath, event, thrown) => dispatch.report(extensionPath, event, thrown),
  };
  addTools(catalog.getAllRegisteredTools());

  const unsubscribe = session.subscribe(relay(scope));
  return () => {
    unsubscribe();
    port.removeTools();
  };
}

export function reportUnconnectedServers({ runtime, dispatch }: Scope): void {
  if (dispatch.has("mcp_servers_change")) return;
  for (const { name, extensionPath } of runtime.mcpServers.values())
    dispatch.report(
      extensionPath,
      "register_mcp_server",
      `The MCP server "${name}" is not connected, because MCP is off.`,
    );
}

/** The changes that are made at once, and so cannot wait for a handler. */
function relay({ session, dispatch }: Scope): (event: AgentSessionEvent) => void {
  let level = session.thinkingLevel;
  return (event) => {
    if (event.type === "session_info_changed") void dispatch.notify(event);
    if (event.type !== "thinking_level_changed") return;
    const previousLevel = level;
    level = event.level;
    void dispatch.notify({ type: "thinking_level_select", level, previousLevel });
  };
}

/** These two run inside the session's own work, where a throw would cost more than the tool. */
function guarded({ dispatch }: Scope, { definition, sourceInfo }: RegisteredTool): SessionTool {
  const guard = <Args extends unknown[], Result>(
    name: string,
    hook?: (...args: Args) => Result,
  ): ((...args: Args) => Result | undefined) | undefined =>
    hook &&
    ((...args) => {
      try {
        return hook.apply(definition, args);
      } catch (thrown) {
        return void dispatch.report(sourceInfo.path, name, thrown);
      }
    });
  return {
    ...definition,
    execute: definition.execute.bind(definition),
    prepareLoadout: guard("prepareLoadout", definition.prepareLoadout),
    directCallError: guard("directCallError", definition.directCallError),
  };
}
