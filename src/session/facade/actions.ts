import type { AgentToolParams } from "../../agent/tool.ts";
import type { ImageContent, UserMessage } from "../../ai/messages.ts";
import { cleanupSessionResources } from "../../ai/session-resources.ts";
import { messageOf } from "../../base/errors.ts";
import type { BashResult } from "../../tools/run-shell.ts";
import type { JobInfo } from "../../tools/shell-jobs.ts";
import type { CompactionResult } from "../compaction/types.ts";
import type { QueuedTexts } from "../inbox.ts";
import type { NavigateTreeOptions, NavigateTreeResult } from "../navigation.ts";
import type {
  CustomMessageInput,
  CustomMessageOptions,
  InputOptions,
  PromptOptions,
  QueuedInputDisposition,
  RunOptions,
  SendUserMessageOptions,
} from "../prompt-options.ts";
import { type RunHandle, watchRun } from "../run-handle.ts";
import type { ExecuteBashOptions } from "../user-shell.ts";
import { SessionControls } from "./controls.ts";

/** Run options whose result's `output` takes its type from the schema. */
type Typed<Schema> = Omit<RunOptions, "outputSchema"> & { outputSchema?: Schema };
type OutputOf<Schema> = boolean extends Schema ? unknown : AgentToolParams<Schema>;

/** The members of `AgentSession` that make it do something. */
export class SessionActions extends SessionControls {
  #disposal: Promise<void> | undefined;

  /** Runs a prompt to its end. It rejects only when no run could start; how a run ended is in its result. */
  run<const Schema extends object | boolean = object | boolean>(
    text: string,
    options: Typed<Schema> = {},
  ): RunHandle<OutputOf<Schema>> {
    return watchRun(this.subscribe.bind(this), () => this.parts.prompter.run(text, options));
  }

  /** Runs with no new message, as after a limit, a failure or a kill. */
  continue<const Schema extends object | boolean = object | boolean>(
    options: Typed<Schema> = {},
  ): RunHandle<OutputOf<Schema>> {
    return watchRun(this.subscribe.bind(this), () => this.parts.prompter.continue(options));
  }

  /** Resolves when the run has settled, however it ended, or at once when the prompt was queued. */
  async prompt(text: string, options: PromptOptions = {}): Promise<void> {
    await this.parts.prompter.prompt(text, options);
  }

  /** Queues a message for the next turn, after the running tools. */
  async steer(text: string, images?: ImageContent[], options: InputOptions = {}): Promise<QueuedInputDisposition> {
    return this.parts.prompter.queue("steer", text, { ...options, images });
  }

  /** Queues a message for when the run would otherwise end. */
  async followUp(text: string, images?: ImageContent[], options: InputOptions = {}): Promise<QueuedInputDisposition> {
    return this.parts.prompter.queue("followUp", text, { ...options, images });
  }

  sendUserMessage(content: UserMessage["content"], options: SendUserMessageOptions = {}): Promise<void> {
    return this.parts.prompter.sendUser(content, options);
  }

  sendCustomMessage<T = unknown>(message: CustomMessageInput<T>, options: CustomMessageOptions = {}): Promise<void> {
    return this.parts.prompter.sendCustom(message, options);
  }

  clearQueue(): QueuedTexts {
    return this.parts.inbox.clear();
  }

  /** Stops the run, summary or dialog in progress, and waits for it. Queued messages stay queued. */
  abort(): Promise<void> {
    this.parts.prompter.abort();
    this.parts.core.around.interrupt();
    return this.parts.halt();
  }

  abortRetry(): void {
    this.parts.recovery.retry.cancel();
  }

  waitForIdle(): Promise<void> {
    return this.parts.waitForIdle();
  }

  /** Replaces older messages with a summary. A run in progress is aborted first. */
  async compact(customInstructions?: string): Promise<CompactionResult> {
    if (this.isStreaming) await this.parts.halt();
    this.parts.prompter.assertIdle();
    this.sessionManager.catchUp();
    return this.parts.work.compact({ reason: "manual", customInstructions });
  }

  abortCompaction(): void {
    this.parts.work.abort();
  }

  /** Moves to another point of this session's tree, optionally with a summary of the branch that is left. */
  async navigateTree(targetId: string, options: NavigateTreeOptions = {}): Promise<NavigateTreeResult> {
    this.parts.prompter.assertIdle();
    this.sessionManager.catchUp();
    return this.parts.work.navigate(targetId, options);
  }

  abortBranchSummary(): void {
    this.parts.work.abort();
  }

  /** Runs a command of the user's. The model reads its output with the next prompt. */
  executeBash(
    command: string,
    onChunk?: (chunk: string) => void,
    options: ExecuteBashOptions = {},
  ): Promise<BashResult> {
    return this.parts.shell.execute(command, onChunk, options);
  }

  recordBashResult(command: string, result: BashResult, options: ExecuteBashOptions = {}): void {
    this.parts.shell.record(command, result, options);
  }

  abortBash(): void {
    void this.parts.shell.abort();
  }

  /** The commands that run on after their calls, and the latest that have ended. */
  listJobs(): JobInfo[] {
    return this.parts.core.jobs.list();
  }

  /** Kills all of a job's processes, and waits for that. */
  killJob(id: number): Promise<JobInfo> {
    return this.parts.core.jobs.kill(id);
  }

  /** Takes the conversation from the history again, after a direct change to `sessionManager`. */
  refreshContext(): void {
    this.parts.transcript.refresh();
  }

  /** Stops all work, drops the subscribers and frees the session's file. An idle session is free at once. */
  dispose(): void {
    void this[Symbol.asyncDispose]();
  }

  /** As `dispose`, and resolves when all is freed. */
  [Symbol.asyncDispose](): Promise<void> {
    const { intake, shell, listeners, config, core } = this.parts;
    const release = async (): Promise<void> => {
      intake.close();
      if (!this.isIdle || shell.isRunning) await Promise.all([this.parts.halt(), shell.abort()]);
      const killing = core.jobs.close();
      const closing = core.around.close();
      if (closing || killing) await Promise.all([closing, killing]);
      listeners.clear();
      cleanupSessionResources(this.sessionManager.getSessionId());
      // A file is written as each entry comes, and is free at once. Any other store may still hold some in a queue.
      if (!this.sessionFile) await this.sessionManager.flush().catch(warnOfLoss);
      this.sessionManager.close();
      await config.sandbox?.dispose();
      await config.onDispose?.();
    };
    this.#disposal ??= release();
    return this.#disposal;
  }
}

/** `dispose` has no caller left to reject to. */
function warnOfLoss(thrown: unknown): void {
  process.emitWarning(`The session's last entries were not stored: ${messageOf(thrown)}`, "PinionWarning");
}
