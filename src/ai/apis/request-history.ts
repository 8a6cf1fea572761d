// A provider's cache, and the thinking of some models, hold only while a request starts with the one before it. So a
// change of the prompt or the tools stays where it happened if the API has a way to say it there. Otherwise it is folded
// into the start of the request, with every change before it.
import { inPlaceChanges } from "../providers/in-place-changes.ts";
import { type ConversationMessage, isUsable, type RepairedHistory, repairHistory } from "../repair.ts";
import { outputRoom } from "../tokens.ts";
import { getCurrentSystemMessage, getSystemChangeText, normalizeContext } from "../transcript.ts";
import { contentText, type Message, type SystemMessage, type ToolResultMessage } from "../types/messages.ts";
import type { Model } from "../types/model.ts";
import type { Context } from "../types/request.ts";
import { RELAY_TOOL, SEARCH_TOOL_NAME, withDeclarations, withRelayedCalls } from "./tool-relay.ts";

/** `system` is the start of the request, without `changes`. */
export interface RequestHistory extends RepairedHistory {
  /** The changes that are sent in place, by the reply or user message that they come before. Those at the end are under `undefined`. */
  changes: Map<Message | undefined, SystemMessage[]>;
  /** Whether the model calls loaded tools through the relay. */
  usesRelay: boolean;
  /** The largest output limit that fits in the context. */
  outputRoom: number;
}

/** The parts of the prompt that describe the tools, and so change when one is loaded. */
const TOOL_SECTIONS = ["tools", "rules"];

const NO_CHANGES: readonly SystemMessage[] = [];

export function requestHistory(model: Model, context: Context, resetReasoning = false): RequestHistory {
  const stored = normalizeContext(context).messages;
  const support = inPlaceChanges(model);
  const { foldEnd, relayed } = planChanges(stored, support);
  const start = getCurrentSystemMessage(stored.slice(0, foldEnd));
  const usesRelay = support.relay && canRelay(new Set(start?.toolsAdded?.map(({ name }) => name)));
  const { messages, changes } = placeChanges(stored, foldEnd, relayed);
  const history = repairHistory(model, { messages }, resetReasoning);
  const system = start && usesRelay ? { ...start, toolsAdded: [...(start.toolsAdded ?? []), RELAY_TOOL] } : start;
  return { ...history, system, changes, usesRelay, outputRoom: outputRoom(model, stored) };
}

/** The changes to send just before `turn`, or with `undefined` at the end. */
export function changesBefore(
  { changes, sources }: RequestHistory,
  turn: ConversationMessage | undefined,
): readonly SystemMessage[] {
  return (changes.size > 0 && changes.get(turn && (sources.get(turn) ?? turn))) || NO_CHANGES;
}

export function outputLimit(model: Model, history: RequestHistory, wanted: number = model.maxTokens): number {
  return Math.min(wanted, history.outputRoom);
}

function canRelay(tools: ReadonlySet<string>): boolean {
  return tools.has(SEARCH_TOOL_NAME) && !tools.has(RELAY_TOOL.name);
}

/** Changes before `foldEnd` go into the start of the request. `relayed` has the others that load tools for the relay. */
function planChanges(
  stored: readonly Message[],
  support: ReturnType<typeof inPlaceChanges>,
): { foldEnd: number; relayed: Set<Message> } {
  const tools = new Set<string>();
  const relayed = new Set<Message>();
  let foldEnd = 0;
  let startsWithTools = false;
  let hasReplied = false;
  let followsSearch = false;
  const lastChange = stored.findLastIndex(({ role }) => role === "system");
  for (let at = 0; at <= lastChange; at++) {
    const message = stored[at] as Message;
    if (message.role === "toolResult") followsSearch ||= isSearchResult(message);
    else if (message.role === "assistant" && isUsable(message)) [hasReplied, followsSearch] = [true, false];
    if (message.role !== "system") continue;

    const added = (message.toolsAdded ?? []).map(({ name }) => name);
    const removed = (message.toolsRemoved ?? []).map(({ name }) => name);
    const onlyAdds = removed.length === 0 && !added.some((name) => tools.has(name));
    // A server that gets its first tool adds instructions of its own to the start.
    const toolsFit =
      added.length + removed.length === 0 || (startsWithTools && (onlyAdds ? support.adding : support.removing));
    const fits = toolsFit && (support.text || !getSystemChangeText(message));
    const isLoad = followsSearch && onlyAdds && added.length > 0 && isOnlyAboutTools(message);
    for (const name of removed) tools.delete(name);
    for (const name of added) tools.add(name);

    if (hasReplied && fits) continue;
    if (hasReplied && isLoad && support.relay && canRelay(tools)) relayed.add(message);
    else [foldEnd, startsWithTools] = [at + 1, tools.size > 0];
  }
  return { foldEnd, relayed };
}

/** The conversation without its system messages, and those of them that stay in place. */
function placeChanges(
  stored: readonly Message[],
  foldEnd: number,
  relayed: ReadonlySet<Message>,
): Pick<RequestHistory, "changes"> & { messages: Message[] } {
  const messages: Message[] = [];
  const changes: RequestHistory["changes"] = new Map();
  const relayedNames = new Set<string>();
  const waiting: SystemMessage[] = [];
  for (let at = 0; at < stored.length; at++) {
    const message = stored[at] as Message;
    if (message.role !== "system") {
      let sent =
        message.role === "assistant" && relayedNames.size > 0 ? withRelayedCalls(message, relayedNames) : message;
      // Nothing may come between a call and its result.
      if (waiting.length > 0 && (sent.role === "user" || (sent.role === "assistant" && isUsable(sent)))) {
        // A host may use one message in several places.
        if (stored.indexOf(message) !== stored.lastIndexOf(message)) sent = { ...sent };
        changes.set(sent, waiting.splice(0));
      }
      messages.push(sent);
    } else if (at >= foldEnd && relayed.has(message)) {
      const { toolsAdded = [] } = message;
      const place = messages.findLastIndex(isSearchResult);
      messages[place] = withDeclarations(
        messages[place] as ToolResultMessage,
        toolsAdded,
        getSystemChangeText(message),
      );
      for (const { name } of toolsAdded) relayedNames.add(name);
    } else if (at >= foldEnd && !isEmpty(message)) waiting.push(message);
  }
  if (waiting.length > 0) changes.set(undefined, waiting);
  return { messages, changes };
}

function isEmpty(change: SystemMessage): boolean {
  return !change.toolsAdded?.length && !change.toolsRemoved?.length && !getSystemChangeText(change);
}

function isSearchResult(message: Message): boolean {
  return message.role === "toolResult" && message.toolName === SEARCH_TOOL_NAME;
}

/** Any other instruction would lose its authority inside a tool's result. */
function isOnlyAboutTools({ content, sections = {} }: SystemMessage): boolean {
  return !contentText(content) && Object.keys(sections).every((name) => TOOL_SECTIONS.includes(name));
}
