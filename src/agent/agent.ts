import { type ImageContent, userMessage } from "../ai/types/messages.ts";
import type { StreamOptions } from "../ai/types/request.ts";
import { Listeners } from "../base/async/listeners.ts";
import { UsageError } from "../base/errors.ts";
import type { AgentEvent } from "./events.ts";
import { BARE_HARNESS, type Harness } from "./harness.ts";
import type {
  AgentLoopConfig,
  AgentLoopTurnUpdate,
  AgentTurnContext,
  HookResult,
  LoopHooks,
  StreamFn,
} from "./hooks.ts";
import { runLoop } from "./loop.ts";
import type { AgentMessage } from "./messages.ts";
import {
  type AgentInitialState,
  type AgentState,
  createState,
  type LiveState,
  track,
  watchAssignments,
} from "./state.ts";

/** The options that stay on an agent as properties, and may be replaced between runs. */
export interface AgentSettings extends LoopHooks, Omit<StreamOptions, "signal" | "reasoning"> {
  prepareNextTurn?: (signal?: AbortSignal) => HookResult<AgentLoopTurnUpdate>;
  prepareNextTurnWithContext?: (turn: AgentTurnContext, signal?: AbortSignal) => HookResult<AgentLoopTurnUpdate>;
}

export interface AgentOptions extends AgentSettings {
  initialState?: AgentInitialState;
  streamFn: StreamFn;
  convertToLlm?: AgentLoopConfig["convertToLlm"];
  steeringMode?: QueueMode;
  followUpMode?: QueueMode;
}

export interface Agent extends AgentSettings {}

/** The loop with state: a conversation in memory, its subscribers, and the messages that wait for a turn. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor copies the settings, and all are optional
export class Agent {
  convertToLlm: AgentLoopConfig["convertToLlm"];
  streamFunction: StreamFn;
  readonly #state: LiveState;
  readonly #listeners = new Listeners<[AgentEvent, AbortSignal]>();
  readonly #steering: MessageQueue;
  readonly #followUps: MessageQueue;
  #harness = BARE_HARNESS;
  #controller: AbortController | undefined;
  #idle: Promise<unknown> = Promise.resolve();

  constructor({ initialState = {}, streamFn, convertToLlm, steeringMode, followUpMode, ...settings }: AgentOptions) {
    Object.assign(this, settings);
    this.streamFunction = streamFn;
    this.convertToLlm = convertToLlm ?? ((all) => all);
    this.#steering = new MessageQueue(steeringMode);
    this.#followUps = new MessageQueue(followUpMode);
    this.#state = createState(initialState);
  }

  /** @internal For the session that owns this agent. */
  useHarness(harness: Harness): void {
    this.#harness = harness;
  }

  get state(): AgentState {
    return this.#state;
  }

  /** The signal of the run in progress. */
  get signal(): AbortSignal | undefined {
    return this.#controller?.signal;
  }

  get steeringMode(): QueueMode {
    return this.#steering.mode;
  }

  set steeringMode(mode: QueueMode) {
    this.#steering.mode = mode;
  }

  get followUpMode(): QueueMode {
    return this.#followUps.mode;
  }

  set followUpMode(mode: QueueMode) {
    this.#followUps.mode = mode;
  }

  /** The loop waits for a listener that returns a promise. */
  subscribe(listener: (event: AgentEvent, signal: AbortSignal) => unknown): () => void {
    return this.#listeners.add(listener);
  }

  /** Queues a message for the next turn, after the running tools. */
  steer(message: AgentMessage): void {
    this.#steering.messages.push(message);
  }

  /** Queues a message for when the run would otherwise end. */
  followUp(message: AgentMessage): void {
    this.#followUps.messages.push(message);
  }

  clearSteeringQueue(): void {
    this.#steering.messages = [];
  }

  clearFollowUpQueue(): void {
    this.#followUps.messages = [];
  }

  clearAllQueues(): void {
    this.clearSteeringQueue();
    this.clearFollowUpQueue();
  }

  hasQueuedMessages(): boolean {
    return this.peekQueuedMessages().length > 0;
  }

  /** @internal Empties both queues, and returns what was still in them. */
  takeQueuedMessages(): AgentMessage[] {
    return [...this.#steering.messages.splice(0), ...this.#followUps.messages.splice(0)];
  }

  /** The queued messages that would be delivered next. */
  peekQueuedMessages(): AgentMessage[] {
    return this.#nextQueue().peek();
  }

  abort(): void {
    this.#controller?.abort();
  }

  async waitForIdle(): Promise<void> {
    await this.#idle;
  }

  /** Forgets the conversation and the queues. The prompt and the tools stay. */
  reset(): void {
    this.#assertIdle();
    this.#state.messages = this.#state.messages.filter((message) => message.role === "system");
    this.#state.errorMessage = undefined;
    this.clearAllQueues();
  }

  /** Runs until the model stops. A failed request does not reject: it is the last message, and `state.errorMessage`. */
  async prompt(input: string | AgentMessage | AgentMessage[], images?: ImageContent[]): Promise<void> {
    await this.#run(typeof input === "string" ? [userMessage(input, images)] : [input].flat());
  }

  /** Runs with no new message: the conversation must await a reply, or a message must be queued. */
  async continue(): Promise<void> {
    this.#assertIdle();
    const last = this.#state.messages.findLast((message) => message.role !== "system");
    if (last && last.role !== "assistant") return this.#run([]);
    if (!this.hasQueuedMessages()) throw new UsageError("There is nothing to continue: no message awaits a reply.");
    // The loop takes steering by itself.
    return this.#run(this.#nextQueue() === this.#steering ? [] : this.#followUps.take());
  }

  #nextQueue(): MessageQueue {
    return this.#steering.messages.length > 0 ? this.#steering : this.#followUps;
  }

  #assertIdle(): void {
    if (this.#controller)
      throw new UsageError("The agent is already running. Use steer() or followUp(), or wait for it.");
  }

  async #run(prompts: AgentMessage[]): Promise<void> {
    this.#assertIdle();
    const state = this.#state;
    this.#controller = new AbortController();
    // Each call of a batch listens, and Node takes more than ten for a leak.
    globalThis.process?.getBuiltinModule?.("node:events").setMaxListeners(0, this.#controller.signal);
    const { signal } = this.#controller;
    Object.assign(state, { isStreaming: true, errorMessage: undefined });
    const emit = (event: AgentEvent): Promise<void> | undefined => {
      track(state, event);
      return this.#listeners.notifyInTurn(event, signal);
    };
    const loop = {
      config: this.#loopConfig(signal),
      harness: this.#harness,
      streamFn: this.streamFunction,
      emit,
      signal,
    };
    const running = runLoop(prompts, state, loop).finally(() => {
      Object.assign(state, { isStreaming: false, streamingMessage: undefined });
      state.pendingToolCalls.clear();
      this.#controller = undefined;
    });
    this.#idle = Promise.allSettled([running]);
    await running;
  }

  #loopConfig(signal: AbortSignal): AgentLoopConfig {
    const state = this.#state;
    const takeAssigned = watchAssignments(state);
    return {
      ...this,
      model: state.model,
      reasoning: state.thinkingLevel === "off" ? undefined : state.thinkingLevel,
      getSteeringMessages: () => this.#steering.take(),
      getFollowUpMessages: () => this.#followUps.take(),
      prepareNextTurn: async (turn) => {
        const update = await (this.prepareNextTurnWithContext?.(turn, signal) ?? this.prepareNextTurn?.(signal));
        // Only what was assigned since the last turn overrides what a hook chose earlier.
        const { messages, tools, model, thinkingLevel } = takeAssigned();
        const context = (messages || tools) && {
          messages: messages ?? turn.context.messages,
          tools: tools ?? turn.context.tools,
        };
        return { context, model, thinkingLevel, ...update };
      },
    };
  }
}

export type QueueMode = "all" | "one-at-a-time";

/** Messages that wait for a turn. */
class MessageQueue {
  mode: QueueMode;
  messages: AgentMessage[] = [];

  constructor(mode: QueueMode = "one-at-a-time") {
    this.mode = mode;
  }

  /** What `take` would give. */
  peek(): AgentMessage[] {
    return this.messages.slice(0, this.mode === "all" ? undefined : 1);
  }

  take(): AgentMessage[] {
    return this.messages.splice(0, this.peek().length);
  }
}
