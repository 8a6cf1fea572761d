import type { AgentEvent } from "../../agent/events.ts";

const IN_LOOP = "agent_start";
const REPLIED = "replied";
const SKIPPING = "skipping ";

/** What has happened in the present turn. After a takeover the turn is gone through again, and these are left out. */
export class TurnProgress {
  readonly #passed: Set<string>;
  readonly #inherited: Set<string>;

  constructor(passed: string[] = []) {
    this.#passed = new Set(passed);
    this.#inherited = new Set(passed);
  }

  /** The turn's reply is in the history. */
  get hasReply(): boolean {
    return this.#passed.has(REPLIED);
  }

  /** `isVoid` when the turn's reply is to be asked for again, which leaves nothing of the turn to finish. */
  list(isVoid: boolean): string[] {
    const passed = [...this.#passed];
    return isVoid && this.hasReply ? passed.filter((name) => name === IN_LOOP) : passed;
  }

  /** Returns false for an event that came before the takeover. */
  pass(event: AgentEvent): boolean {
    if (event.type === "agent_end") this.#passed.delete(IN_LOOP);
    if (event.type === "message_end" && event.message.role === "assistant") this.#passed.add(REPLIED);
    const name = nameOf(event);
    if (name === undefined) return true;
    if (this.#inherited.delete(name)) return false;
    if (event.type === "turn_start") {
      this.#inherited.clear();
      this.#passed.clear();
      this.#passed.add(IN_LOOP);
    }
    if (event.type === "tool_execution_end" && event.result?.terminate)
      this.#passed.add(`terminated ${event.toolCallId}`);
    if (event.type === "tool_execution_end" && event.result?.skipLaterCalls)
      this.#passed.add(`${SKIPPING}${event.result.skipLaterCalls}`);
    this.#passed.add(name);
    return true;
  }

  /** Why the turn's remaining calls do not run, if a result before the takeover said so. */
  get skipReason(): string | undefined {
    return [...this.#inherited].find((name) => name.startsWith(SKIPPING))?.slice(SKIPPING.length);
  }

  beginCall(toolCallId: string): void {
    this.#passed.add(`begun ${toolCallId}`);
  }

  /** Whether a call had got this far before the takeover. */
  had(step: "begun" | "terminated", toolCallId: string): boolean {
    return this.#inherited.has(`${step} ${toolCallId}`);
  }
}

function nameOf(event: AgentEvent): string | undefined {
  switch (event.type) {
    case "agent_start":
    case "turn_start":
    case "turn_end":
      return event.type;
    case "tool_execution_start":
    case "tool_execution_end":
      return `${event.type} ${event.toolCallId}`;
    case "message_start":
    case "message_end":
      return event.message.role === "toolResult" ? `${event.type} ${event.message.toolCallId}` : undefined;
    default:
      return undefined;
  }
}
