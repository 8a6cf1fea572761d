/** One stage of a pipeline. It may change the input, answer without calling `next`, or change what `next` returns. */
export type Middleware<Input, Output> = (input: Input, next: (input: Input) => Output) => Output;

/** Each stage wraps those after it, and the last one wraps `handler`. */
export function compose<Input, Output>(
  stages: readonly Middleware<Input, Output>[],
  handler: (input: Input) => Output,
): (input: Input) => Output {
  return stages.reduceRight<typeof handler>((next, stage) => (input) => stage(input, next), handler);
}
