import type { ImageContent } from "../../ai/types/messages.ts";
import type { CustomMessage } from "../../history/messages.ts";
import type { Delivery, Input } from "../hooks.ts";
import type { RunLimits } from "../run/limits.ts";

export type QueuedInputDisposition = "handled" | "queued";
export type PromptDisposition = QueuedInputDisposition | "started";

export interface InputOptions {
  images?: ImageContent[];
  /** `false` sends a leading `/` as it is, and not as a command, skill or template. */
  expandPromptTemplates?: boolean;
  /** What extensions are told of the sender. */
  source?: Input["source"];
}

export interface SendUserMessageOptions extends Pick<InputOptions, "expandPromptTemplates"> {
  deliverAs?: Delivery;
}

export interface RunOptions extends RunLimits, InputOptions {
  /** Aborts the run. */
  signal?: AbortSignal;
  /** The W3C parent of the run's span, when the session has a tracer. */
  traceparent?: string;
  /** Told what became of the prompt, before any event of its run. */
  preflightResult?: (disposition: PromptDisposition) => void;
}

export interface PromptOptions extends RunOptions {
  /** How to queue the prompt when a run is in progress. Without it, such a prompt is refused. */
  streamingBehavior?: Delivery;
  /** Your own id for the message, which is stored with it. The model does not see it. */
  messageId?: string;
}

export type CustomMessageInput<T = unknown> = Pick<CustomMessage<T>, "customType" | "content" | "display" | "details">;

export interface CustomMessageOptions {
  /** Starts a run when none is in progress. `false` keeps the message out of one that is. */
  triggerTurn?: boolean;
  /** `nextTurn` keeps the message for the user's next prompt. */
  deliverAs?: Delivery | "nextTurn";
}
