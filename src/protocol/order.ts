/** When a command takes effect, among those sent before it. */
export const ORDERS = {
  immediate: "At once, ahead of any command that is waiting.",
  read: "After the commands before it, but it never waits out a long one.",
  write: "After the commands before it. It runs beside a long one, unless another command is waiting for that.",
  exclusive: "After the commands before it have finished, long ones too.",
  long: "As `exclusive`. Once it has run for a moment, reads and writes go on beside it.",
} as const;
export type Order = keyof typeof ORDERS;

/** A command's place among the others. */
export interface Ordering {
  order: Order;
  /** The command that ends this one, whether it is running or still waiting. */
  stoppedBy?: "abort" | "abort_bash";
}
