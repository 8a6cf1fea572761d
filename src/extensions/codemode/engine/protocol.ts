// What the host and a script's worker tell each other. Values of the script's cross as JSON text.

export const LIMITS = {
  memoryBytes: 256 * 1024 * 1024,
  /** Time spent computing. Waiting for a tool or an approval does not count. */
  computeMs: 60_000,
  /** For another script to end, when as many run as the memory allows. */
  waitMs: 60_000,
  /** Tool calls and lookups. */
  requests: 10_000,
  /** Further requests wait in the worker, so answers cannot pile up before a script that is too busy to take them. */
  runningRequests: 16,
  /** The arguments of all requests that have no answer yet. */
  pendingChars: 64 * 1024 * 1024,
  outputChars: 16 * 1024 * 1024,
  outputItems: 100_000,
  images: 20,
  storedValueChars: 256 * 1024,
  storedChars: 1024 * 1024,
} as const;

export interface ScriptInput {
  code: string;
  /** For `ALL_TOOLS`, and the keys of `tools`. */
  tools: { name: string; description: string }[];
  stored: Map<string, string>;
}

export interface WorkerInput extends ScriptInput {
  /** The compiled engine, a `WebAssembly.Module`. */
  wasm: object;
}

export interface OutputItem {
  kind: "text" | "console" | "image";
  /** An image's is its base64 data. */
  text: string;
}

export type Lookup = "api" | "searchTools" | "describeTool" | "describeNamespace";

export interface ScriptRequest {
  kind: "tool" | Lookup;
  /** A tool's name, as the script spelt it. */
  name: string;
  /** The list of arguments. */
  json: string;
}

/** `undefined` removes a key. */
export type StoreWrites = Map<string, string | undefined>;

export type ScriptEnding = ({ error: string } | { error?: undefined; writes: StoreWrites }) & {
  /** Requests that were still waiting for their turn. */
  unsent?: number;
  /** Requests whose answer the script never got, the unsent ones included. */
  unanswered?: number;
};

export type WorkerMessage =
  | { type: "output"; item: OutputItem }
  | { type: "request"; id: number; request: ScriptRequest }
  | { type: "end"; ending: ScriptEnding };

export interface Answer {
  id: number;
  /** Of `{ value }` or `{ error }`. */
  json: string;
}

/** All that code inside the engine can reach. The worker trusts none of its arguments. */
export interface GuestBridge {
  /** `json` is of a string. */
  output(kind: OutputItem["kind"], json: string): void;
  /** Returns the id that its answer will have. */
  request(kind: ScriptRequest["kind"], name: string, json: string): string;
  /** Keys are JSON too. An empty `json` removes the key. */
  store(key: string, json: string): void;
  load(key: string): string | undefined;
  describeTools(): string;
  succeed(): void;
  fail(error: string): void;
}
