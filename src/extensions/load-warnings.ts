import { distance } from "fastest-levenshtein";
import type { Extension, ExtensionEventType, LoadExtensionsResult } from "./types.ts";

const EVENT_TYPES: readonly string[] = [
  "project_trust",
  "resources_discover",
  "mcp_servers_change",
  "session_start",
  "session_info_changed",
  "session_before_switch",
  "session_before_fork",
  "session_before_compact",
  "session_compact",
  "session_compact_failed",
  "session_shutdown",
  "session_before_tree",
  "session_tree",
  "model_select",
  "thinking_level_select",
  "ui_prompt_start",
  "ui_prompt_end",
  "user_bash",
  "input",
  "before_agent_start",
  "agent_start",
  "agent_end",
  "agent_before_settle",
  "agent_settled",
  "turn_start",
  "turn_end",
  "message_start",
  "message_update",
  "message_end",
  "tool_execution_start",
  "tool_execution_update",
  "tool_execution_end",
  "context",
  "context_with_system",
  "before_provider_headers",
  "before_provider_request",
  "after_provider_response",
  "provider_stream_event",
  "cache_warming_decision",
  "tool_call",
  "tool_result",
] satisfies ExtensionEventType[];

/** What loads, but will not do what its author meant. */
export function warningsOf(extensions: Extension[]): LoadExtensionsResult["warnings"] {
  return extensions.flatMap((extension) => {
    const warnings = [...misspeltEvents(extension), ...shadowedTools(extension, extensions)];
    return warnings.map((warning) => ({ path: extension.path, warning }));
  });
}

/** Only a slip is named: an extension may also listen for the events of other agents and releases. */
function misspeltEvents({ handlers }: Extension): string[] {
  return [...handlers.keys()].flatMap((name) => {
    const meant = !EVENT_TYPES.includes(name) && EVENT_TYPES.find((type) => distance(type, String(name)) <= 2);
    return meant ? `There is no event "${name}", so its handler never runs. Did you mean "${meant}"?` : [];
  });
}

function shadowedTools(extension: Extension, all: Extension[]): string[] {
  return [...extension.tools.keys()].flatMap((name) => {
    const first = all.find((other) => other.tools.has(name) && !other.replaceable);
    return first && first !== extension && !extension.replaceable
      ? `Its tool "${name}" is not used, because ${first.path} has one of that name.`
      : [];
  });
}
