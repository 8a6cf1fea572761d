import fc from "fast-check";
import type { Parser } from "./parsers.ts";

interface Plan {
  seed: number;
  numRuns: number;
  /** For scratch files. */
  folder: string;
}

const SMALL_CHARACTERS = 16_000;
const FACTOR = 8;
/** Linear work grows by FACTOR, and quadratic work by its square. */
const MAX_GROWTH = 3 * FACTOR;
/** Less than this is noise. */
const FLOOR_MS = 4;

const textOf = ({ pieces }: Parser, minLength: number, maxLength: number): fc.Arbitrary<string> =>
  fc.string({ unit: fc.constantFrom(...pieces), minLength, maxLength });

/** Throws with the smallest input that breaks the parser's check. */
export function fuzz(parser: Parser, { folder, ...plan }: Plan): void {
  const text = textOf(parser, 0, 8);
  const holds = fc.property(fc.tuple(text, text, text), fc.integer({ min: 1, max: 24 }), (parts, cut) =>
    parser.check(parts, cut, folder),
  );
  fc.assert(holds, { ...plan, includeErrorInReport: true });
}

/** Repeats the middle of an input, and throws if the check breaks or the processor's time outgrows the input. */
export function pump(parser: Parser, { folder, ...plan }: Plan): void {
  const [edge, unit] = [textOf(parser, 0, 2), textOf(parser, 1, 3)];
  const holds = fc.property(edge, unit, edge, fc.integer({ min: 64, max: 87 }), (head, middle, tail, cut) => {
    const cost = (characters: number): number => {
      const before = process.cpuUsage();
      parser.check([head, middle.repeat(characters / middle.length), tail], cut, folder);
      const { user, system } = process.cpuUsage(before);
      return Math.max(FLOOR_MS, (user + system) / 1000);
    };
    const isSteep = (): boolean => cost(FACTOR * SMALL_CHARACTERS) > MAX_GROWTH * cost(SMALL_CHARACTERS);
    if (isSteep() && isSteep()) throw new Error("The time grows faster than the input.");
  });
  fc.assert(holds, { ...plan, includeErrorInReport: true, endOnFailure: true });
}
