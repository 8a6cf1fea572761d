import type { Traits } from "./traits.ts";

/** Dollars per million tokens. */
export type Rates = [input: number, output: number, cacheRead: number, cacheWrite: number];

/** A model as the build stores it. Tuples keep the bundle small. */
export type CatalogRow = [
  id: string,
  name: string,
  contextWindow: number,
  /** 0 when the sources give none. */
  maxTokens: number,
  /** With its family's rules already applied, since compiling their patterns takes milliseconds. */
  traits: Traits,
  rates: Rates,
  ...tiers: [inputTokensAbove: number, ...Rates][],
];
