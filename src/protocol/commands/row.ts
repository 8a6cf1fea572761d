import type { Fields, Schema } from "../schema.ts";

/** When a command takes effect, among those sent before it. */
export const ORDERS = {
  immediate: "At once, ahead of any command that is waiting.",
  read: "After the commands before it, but it never waits out a long one.",
  write: "After the commands before it. It runs beside a long one, unless another command is waiting for that.",
  exclusive: "After the commands before it have finished, long ones too.",
  long: "As `exclusive`. Once it has run for a moment, reads and writes go on beside it.",
} as const;
export type Order = keyof typeof ORDERS;

export interface CommandRow {
  doc: string;
  order: Order;
  params?: Fields;
  /** The response's `data`. */
  result?: Schema;
  /** The command that ends this one, whether it is running or still waiting. */
  stoppedBy?: "abort" | "abort_bash";
  /** It answers the agent's request with the same `id`. On a stream, only its failure gets a response. */
  isAnswer?: true;
}

export type CommandRows = Record<string, CommandRow>;
