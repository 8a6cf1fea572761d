// The part of node-llama-cpp that Pinion uses. The package is installed on first use, so its own types are not at hand.

export interface LlamaModule {
  getLlama(options: { build: "never"; progressLogs: false; logLevel: "disabled" }): Promise<Llama>;
  LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: Chat["chatWrapper"] }) => Chat;
  resolveChatWrapper(model: Weights, options: { customWrapperSettings: object }): Chat["chatWrapper"];
}

export interface Llama {
  readonly cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string; loadSignal?: AbortSignal }): Promise<Weights>;
  createGrammarForJsonSchema(schema: object): Promise<object>;
  dispose(): Promise<void>;
}

interface Weights {
  readonly tokenizer: unknown;
  readonly fileInfo: {
    metadata: {
      general?: { sampling?: { temp?: number; top_k?: number; top_p?: number } };
      tokenizer?: { ggml?: Vocabulary };
    };
  };
  createContext(options: { contextSize: { max: number } }): Promise<{ getSequence(): Sequence }>;
}

export interface Vocabulary {
  model: string;
  tokens: string[];
  token_type?: number[];
}

/** The tokens that the model has evaluated so far. */
export interface Sequence {
  readonly model: Weights;
  readonly contextSize: number;
  readonly nextTokenIndex: number;
  readonly tokenMeter: { readonly usedOutputTokens: number };
  /** Keeps the longest prefix that it shares with `tokens`. */
  adaptStateToTokens(tokens: number[], allowShift: false): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
}

export interface Chat {
  readonly sequence: Sequence;
  /** Renders a conversation in the model's own format. */
  readonly chatWrapper: {
    generateContextState(options: { chatHistory: HistoryItem[]; availableFunctions?: Functions }): {
      contextText: { tokenize(tokenizer: unknown): number[] };
    };
  };
  generateResponse(history: HistoryItem[], options: GenerateOptions): Promise<{ metadata: { stopReason: string } }>;
}

export type Functions = Record<string, { description: string; params: object }>;

export type HistoryItem = { type: "system" | "user"; text: string } | { type: "model"; response: ResponsePart[] };

export type ResponsePart =
  | string
  | { type: "segment"; segmentType: "thought"; text: string; ended: true }
  | { type: "functionCall"; name: string; params: unknown; result: string; startsNewChunk: boolean };

interface GenerateOptions extends Sampling, Listeners {
  signal?: AbortSignal;
  functions?: Functions;
  /** Excludes `functions`. */
  grammar?: object;
  maxTokens: number;
  repeatPenalty: false;
  budgets: { thoughtTokens: number; includeCurrentResponse: false };
  /** `size` is asked for only when the context is full. */
  contextShift: { size(): number };
}

export interface Listeners {
  onResponseChunk(chunk: { segmentType?: "thought" | "comment"; text: string; tokens: number[] }): void;
  onFunctionCallParamsChunk(chunk: {
    callIndex: number;
    functionName: string;
    paramsChunk: string;
    done: boolean;
  }): void;
}

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
}
