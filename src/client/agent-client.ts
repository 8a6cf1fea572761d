import type { ImageContent } from "../ai/types/messages.ts";
import { onSharedAbort } from "../base/async/abort.ts";
import { PinionError, UsageError } from "../base/errors.ts";
import { isZodSchema } from "../base/json/json.ts";
import type { RpcCommandType, RpcInput, RpcParams, RpcResult } from "../commands/types.ts";
import type { JsonAgentSessionEvent, RpcEvent } from "../protocol/types.ts";
import type { RunResult } from "../session/run/result.ts";
import { ClientConnection, type RunCommand } from "./connection.ts";
import type { AgentClientOptions, ClientRunOptions, ClientTool, DialogHandler, RpcEventListener } from "./types.ts";

type QueueMode = RpcParams<"set_steering_mode">["mode"];

const DEFAULT_WAIT_MS = 60_000;

/** Everything that a client can do. A subclass carries the records: over a child process's pipes, or over HTTP. */
export abstract class AgentClient {
  protected readonly connection: ClientConnection;

  constructor(options: AgentClientOptions) {
    const transport = { position: () => this.position, transmit: (record: RpcInput) => this.transmit(record) };
    this.connection = new ClientConnection(transport, options);
  }

  abstract start(): Promise<void>;
  abstract stop(): Promise<void>;
  /** The position of the last event that was received. */
  protected abstract get position(): number;
  /** Sends one record, after those before it. What comes back goes to `connection.receive`. */
  protected abstract transmit(record: RpcInput): Promise<void>;

  /** Sends any command, and resolves to its response's `data`. */
  request<Type extends RpcCommandType>(command: { type: Type } & RpcInput<Type>): Promise<RpcResult<Type>> {
    return this.connection.request<Type>(command);
  }

  /** As `onAnyEvent`, typed for a listener that knows only a session's events. */
  onEvent(listener: RpcEventListener): () => void {
    return this.onAnyEvent(listener as (event: RpcEvent) => void);
  }

  /** Calls `listener` for every record that is not a response. Returns a function that unsubscribes. */
  onAnyEvent(listener: (event: RpcEvent) => void): () => void {
    return this.connection.listeners.add(listener);
  }

  setDialogHandler(handler: DialogHandler | undefined): void {
    this.connection.requestHandler.onDialog = handler;
  }

  /** Offers these functions to the model, in place of those offered before. */
  registerTools(tools: ClientTool[]): Promise<void> {
    return this.connection.registerTools(tools);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  /** Runs a prompt to its end. It rejects when no run started or the agent is lost; how a run ended is in its result. */
  run<Output = unknown>(message: string, { signal, ...options }: ClientRunOptions = {}): Promise<RunResult<Output>> {
    return this.#resultOf({ type: "prompt", message, ...options }, signal);
  }

  /** Runs with no new message, as after a limit. */
  continue<Output = unknown>({
    signal,
    ...options
  }: Omit<ClientRunOptions, "images"> = {}): Promise<RunResult<Output>> {
    return this.#resultOf({ type: "continue", ...options }, signal);
  }

  /** Sends a prompt, and resolves to the events of its run. */
  async promptAndWait(
    message: string,
    images?: ImageContent[],
    timeout = DEFAULT_WAIT_MS,
  ): Promise<JsonAgentSessionEvent[]> {
    const events: JsonAgentSessionEvent[] = [];
    await this.connection.untilSettled({
      command: { type: "prompt", message, images },
      timeout,
      onEvent: (event) => events.push(event),
    });
    return events;
  }

  /** The events from now until the next `agent_settled`. */
  async collectEvents(timeout = DEFAULT_WAIT_MS): Promise<JsonAgentSessionEvent[]> {
    const events: JsonAgentSessionEvent[] = [];
    await this.connection.untilSettled({ timeout, onEvent: (event) => events.push(event) });
    return events;
  }

  /** Resolves when no run is in progress, which may be at once. */
  async waitForIdle(timeout = DEFAULT_WAIT_MS): Promise<void> {
    await this.connection.untilSettled({ command: { type: "get_state" }, timeout });
  }

  async #resultOf<Output>(command: RunCommand, signal: AbortSignal | undefined): Promise<RunResult<Output>> {
    assertSendable(command);
    signal?.throwIfAborted();
    let stopListening: (() => void) | undefined;
    // `abort` ends whatever the session does. So the signal counts only once that can be nothing but this run.
    const listen = (): void => {
      // If the abort cannot be sent, the wait fails for the same cause.
      stopListening ??= onSharedAbort(signal, () => void Promise.allSettled([this.abort()]));
    };
    // An idle session may be slow to accept, as while it downloads a model. An earlier call may be waiting too.
    if (signal && this.connection.watches.size === 0)
      this.getState().then(
        ({ isStreaming, isCompacting }) => isStreaming || isCompacting || listen(),
        () => {},
      );
    const result = await this.connection.untilSettled({ command, onAccepted: listen }).finally(() => {
      stopListening?.();
      stopListening = () => {};
    });
    if (!result) throw new PinionError("An extension handled the prompt, so there was no run. Use prompt() for it.");
    return result as RunResult<Output>;
  }

  // Shorthands for `request`. The table in `commands/` says what each does.

  hello(): Promise<RpcResult<"hello">> {
    return this.request({ type: "hello" });
  }

  async prompt(
    message: string,
    images?: ImageContent[],
    streamingBehavior?: "steer" | "followUp",
  ): Promise<RpcResult<"prompt">["disposition"]> {
    return (await this.request({ type: "prompt", message, images, streamingBehavior })).disposition;
  }

  async steer(message: string, images?: ImageContent[]): Promise<RpcResult<"steer">["disposition"]> {
    return (await this.request({ type: "steer", message, images })).disposition;
  }

  async followUp(message: string, images?: ImageContent[]): Promise<RpcResult<"follow_up">["disposition"]> {
    return (await this.request({ type: "follow_up", message, images })).disposition;
  }

  abort(): Promise<void> {
    return this.request({ type: "abort" });
  }

  clearQueue(): Promise<RpcResult<"clear_queue">> {
    return this.request({ type: "clear_queue" });
  }

  setSteeringMode(mode: QueueMode): Promise<void> {
    return this.request({ type: "set_steering_mode", mode });
  }

  setFollowUpMode(mode: QueueMode): Promise<void> {
    return this.request({ type: "set_follow_up_mode", mode });
  }

  setAutoRetry(enabled: boolean): Promise<void> {
    return this.request({ type: "set_auto_retry", enabled });
  }

  abortRetry(): Promise<void> {
    return this.request({ type: "abort_retry" });
  }

  getDiff(options?: RpcParams<"get_diff">): Promise<RpcResult<"get_diff">> {
    return this.request({ type: "get_diff", ...options });
  }

  undo(options?: RpcParams<"undo">): Promise<RpcResult<"undo">> {
    return this.request({ type: "undo", ...options });
  }

  getState(): Promise<RpcResult<"get_state">> {
    return this.request({ type: "get_state" });
  }

  async getMessages(): Promise<RpcResult<"get_messages">["messages"]> {
    return (await this.request({ type: "get_messages" })).messages;
  }

  async getLastAssistantText(): Promise<RpcResult<"get_last_assistant_text">["text"]> {
    return (await this.request({ type: "get_last_assistant_text" })).text;
  }

  getSessionStats(): Promise<RpcResult<"get_session_stats">> {
    return this.request({ type: "get_session_stats" });
  }

  getEntries(since?: string): Promise<RpcResult<"get_entries">> {
    return this.request({ type: "get_entries", since });
  }

  getTree(): Promise<RpcResult<"get_tree">> {
    return this.request({ type: "get_tree" });
  }

  navigateTree(
    targetId: string,
    options?: Omit<RpcParams<"navigate_tree">, "targetId">,
  ): Promise<RpcResult<"navigate_tree">> {
    return this.request({ type: "navigate_tree", targetId, ...options });
  }

  compact(customInstructions?: string): Promise<RpcResult<"compact">> {
    return this.request({ type: "compact", customInstructions });
  }

  setAutoCompaction(enabled: boolean): Promise<void> {
    return this.request({ type: "set_auto_compaction", enabled });
  }

  exportHtml(outputPath?: string): Promise<RpcResult<"export_html">> {
    return this.request({ type: "export_html", outputPath });
  }

  async getCommands(): Promise<RpcResult<"get_commands">["commands"]> {
    return (await this.request({ type: "get_commands" })).commands;
  }

  newSession(parentSession?: string): Promise<RpcResult<"new_session">> {
    return this.request({ type: "new_session", parentSession });
  }

  switchSession(sessionPath: string): Promise<RpcResult<"switch_session">> {
    return this.request({ type: "switch_session", sessionPath });
  }

  fork(entryId: string): Promise<RpcResult<"fork">> {
    return this.request({ type: "fork", entryId });
  }

  clone(): Promise<RpcResult<"clone">> {
    return this.request({ type: "clone" });
  }

  async getForkMessages(): Promise<RpcResult<"get_fork_messages">["messages"]> {
    return (await this.request({ type: "get_fork_messages" })).messages;
  }

  setSessionName(name: string): Promise<void> {
    return this.request({ type: "set_session_name", name });
  }

  async listSessions(options?: RpcParams<"list_sessions">): Promise<RpcResult<"list_sessions">["sessions"]> {
    return (await this.request({ type: "list_sessions", ...options })).sessions;
  }

  setModel(provider: string, modelId: string): Promise<RpcResult<"set_model">> {
    return this.request({ type: "set_model", provider, modelId });
  }

  cycleModel(): Promise<RpcResult<"cycle_model">> {
    return this.request({ type: "cycle_model" });
  }

  async getAvailableModels(): Promise<RpcResult<"get_available_models">["models"]> {
    return (await this.request({ type: "get_available_models" })).models;
  }

  setThinkingLevel(level: RpcParams<"set_thinking_level">["level"]): Promise<void> {
    return this.request({ type: "set_thinking_level", level });
  }

  cycleThinkingLevel(): Promise<RpcResult<"cycle_thinking_level">> {
    return this.request({ type: "cycle_thinking_level" });
  }

  async getAvailableThinkingLevels(): Promise<RpcResult<"get_available_thinking_levels">["levels"]> {
    return (await this.request({ type: "get_available_thinking_levels" })).levels;
  }

  async getTools(): Promise<RpcResult<"get_tools">["tools"]> {
    return (await this.request({ type: "get_tools" })).tools;
  }

  setActiveTools(toolNames: string[]): Promise<void> {
    return this.request({ type: "set_active_tools", toolNames });
  }

  bash(command: string): Promise<RpcResult<"bash">> {
    return this.request({ type: "bash", command });
  }

  abortBash(): Promise<void> {
    return this.request({ type: "abort_bash" });
  }

  async listJobs(): Promise<RpcResult<"list_jobs">["jobs"]> {
    return (await this.request({ type: "list_jobs" })).jobs;
  }

  killJob(jobId: number): Promise<RpcResult<"kill_job">> {
    return this.request({ type: "kill_job", jobId });
  }

  async getDialogs(): Promise<RpcResult<"get_dialogs">["dialogs"]> {
    return (await this.request({ type: "get_dialogs" })).dialogs;
  }
}

/** The agent cannot refuse these: JSON turns NaN into no limit, and a Zod schema into one that any answer fits. */
function assertSendable(command: RunCommand): void {
  for (const [name, value] of Object.entries(command)) {
    if (Number.isNaN(value)) throw new UsageError(`${name} must be a number, not NaN.`);
    if (isZodSchema(value))
      throw new UsageError(`${name} must be plain JSON. Convert a Zod schema with z.toJSONSchema().`);
  }
}
