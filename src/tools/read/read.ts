import type { AgentToolParams, AgentToolResult } from "../../agent/tool.ts";
import { PinionError } from "../../base/errors.ts";
import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { resolvePath } from "../../config/paths.ts";
import { localWorkspace } from "../../workspace/local/local-workspace.ts";
import { agentToolFactory, type BuiltInTool, type ToolContext, textResult } from "../definition.ts";
import { declaredEncoding, ENCODING_PARAMETER, loadCodec, looksBinary } from "../encoding.ts";
import { countOr, locateFile, readAll } from "../files.ts";
import { COMPARED_BYTES, type FileState, stateOf } from "../seen/file-state.ts";
import { type SeenFilesOptions, seenFilesOf } from "../seen/seen-files.ts";
import { formatSize, type TruncationResult } from "../truncate.ts";
import { detectImageType, type ImageResizeOptions, prepareImage } from "./image.ts";
import { readPage } from "./page.ts";

const parameters = {
  type: "object",
  properties: {
    path: { type: "string" },
    offset: { type: "number", description: "First line, from 1" },
    limit: { type: "number", description: "Number of lines" },
    encoding: ENCODING_PARAMETER,
  },
  required: ["path"],
} as const;

const string = { type: "string" } as const;
const outputSchema = {
  anyOf: [
    string,
    {
      type: "object",
      properties: { type: { const: "image" }, data: string, mimeType: string, note: string },
      required: ["type", "data", "mimeType", "note"],
    },
  ],
} as const;

export type ReadToolInput = AgentToolParams<typeof parameters>;
export type ReadToolOutput = AgentToolParams<typeof outputSchema>;

export interface ReadToolDetails {
  truncation?: TruncationResult;
  /** The model that was not shown the image. */
  imageUnsupportedByModel?: string;
}

export interface ReadOperations {
  readFile(absolutePath: string): Promise<Buffer>;
  /** Rejects if the file cannot be read. */
  access(absolutePath: string): Promise<void>;
  detectImageMimeType?(absolutePath: string): Promise<string | null | undefined>;
  /** Used in place of `readFile`, so that a large file is never held whole. */
  createReadStream?(absolutePath: string, options: { signal?: AbortSignal }): AsyncIterable<Uint8Array>;
}

export interface ReadToolOptions extends SeenFilesOptions {
  autoResizeImages?: boolean;
  resizeOptions?: ImageResizeOptions;
  operations?: ReadOperations;
}

type ReadResult = AgentToolResult<ReadToolDetails | undefined>;

export function createReadToolDefinition(
  cwd: string,
  options: ReadToolOptions = {},
): BuiltInTool<typeof parameters, ReadToolDetails | undefined> {
  return {
    name: "read",
    label: "read",
    unknownArguments: "refuse",
    description:
      "Read a text file or an image (PNG, JPEG, GIF, WebP). Text comes in pages of up to 2000 lines or 50 KB; " +
      "use offset for the next page.",
    promptSnippet: "Read a file or an image",
    promptGuidelines: ["Look at files with read, not with cat or sed."],
    parameters,
    outputSchema,
    async execute(_id, { path, offset, limit, encoding }, signal, _onUpdate, ctx) {
      signal?.throwIfAborted();
      const file = await open(path, ctx?.cwd || cwd, options, signal);
      const { start, chunks, close } = await peek(file.chunks, signal);
      try {
        const seen = seenFilesOf(options, ctx);
        if (file.imageType ?? detectImageType(start)) {
          if (file.state) seen.sawWhole(file.state, undefined);
          return await readImage(path, chunks, options, ctx);
        }
        const declared = declaredEncoding(start, encoding);
        if (!declared && looksBinary(start)) {
          throw new PinionError(
            `${path} is a binary file. Inspect it with bash, or pass "encoding" if it is text such as utf-16le.`,
          );
        }
        const { text, truncation, shown } = await readPage(chunks, {
          offset: countOr(offset, 1),
          limit: countOr(limit, Number.POSITIVE_INFINITY),
          codec: declared ? await loadCodec(declared) : undefined,
        });
        if (file.state) await seen.sawPart(file.state, encoding, shown);
        return { ...textResult(text, truncation && { truncation }), structuredContent: text };
      } finally {
        await close();
      }
    },
  };
}

export const createReadTool = agentToolFactory(createReadToolDefinition);

async function open(
  given: string,
  cwd: string,
  { operations, workspace = localWorkspace }: ReadToolOptions,
  signal: AbortSignal | undefined,
): Promise<{ chunks: AsyncIterable<Uint8Array> | Uint8Array[]; imageType?: string | null; state?: FileState }> {
  if (!operations) {
    const state = await stateOf(workspace, await locateFile(workspace, given, cwd));
    return { state, chunks: state.bytes.length < COMPARED_BYTES ? [state.bytes] : workspace.read(state.path) };
  }
  const path = resolvePath(given, cwd);
  await operations.access(path);
  const imageType = await operations.detectImageMimeType?.(path);
  return { chunks: operations.createReadStream?.(path, { signal }) ?? [await operations.readFile(path)], imageType };
}

/** The first bytes, which tell what kind of file this is, and then all of it. */
async function peek(
  source: AsyncIterable<Uint8Array> | Uint8Array[],
  signal: AbortSignal | undefined,
): Promise<{ start: Uint8Array; chunks: AsyncIterable<Uint8Array>; close(): Promise<unknown> }> {
  const reader = Array.isArray(source) ? source.values() : source[Symbol.asyncIterator]();
  let start: Uint8Array = Buffer.alloc(0);
  let next = await reader.next();
  for (; !next.done && start.length < 1024; next = await reader.next()) start = Buffer.concat([start, next.value]);
  async function* chunks(): AsyncIterable<Uint8Array> {
    yield start;
    for (; !next.done; next = await reader.next()) {
      signal?.throwIfAborted();
      yield next.value;
    }
  }
  return { start, chunks: chunks(), close: async () => reader.return?.() };
}

async function readImage(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  { autoResizeImages, resizeOptions }: ReadToolOptions,
  ctx: ToolContext | undefined,
): Promise<ReadResult> {
  const tooLarge = (): Error => new PinionError(`${path} is over the ${formatSize(MAX_RECORD_BYTES)} image limit.`);
  const bytes = await readAll(chunks, MAX_RECORD_BYTES, tooLarge);
  const image = await prepareImage(bytes, { ...resizeOptions, autoResize: autoResizeImages });
  const blind = ctx?.model && !ctx.model.input.includes("image") ? `${ctx.model.provider}/${ctx.model.id}` : undefined;
  const note = `Image file [${image.mimeType}]${blind ? ". The current model cannot see images." : ""}`;
  return {
    content: [{ type: "text", text: note }, image],
    details: blind ? { imageUnsupportedByModel: blind } : undefined,
    structuredContent: { ...image, note },
  };
}
