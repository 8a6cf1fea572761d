import type { AgentToolParams } from "../../agent/tool.ts";
import { isRecord, parseLenientJson } from "../../base/json/json.ts";
import { counted } from "../../base/text/format.ts";
import { resolvePath } from "../../config/paths.ts";
import { agentToolFactory, type BuiltInTool, textResult } from "../definition.ts";
import { ENCODING_PARAMETER } from "../encoding.ts";
import { type SeenFilesOptions, seenFilesOf } from "../seen/seen-files.ts";
import { withNotes } from "../truncate.ts";
import type { EditOperations, EditOutcome, EditToolDetails } from "./edit-file.ts";
import { withFileMutationQueue } from "./mutation-queue.ts";

const parameters = {
  type: "object",
  properties: {
    path: { type: "string" },
    edits: {
      type: "array",
      items: {
        type: "object",
        properties: { oldText: { type: "string" }, newText: { type: "string" } },
        required: ["oldText", "newText"],
      },
    },
    encoding: ENCODING_PARAMETER,
  },
  required: ["path", "edits"],
} as const;

/** What other agents call `oldText` and `newText`. */
const TEXT_NAME = /^(old|new)(?:_text|_str|_string|Str|String)$/;

export type EditToolInput = AgentToolParams<typeof parameters>;

export interface EditToolOptions extends SeenFilesOptions {
  operations?: EditOperations;
}

export function createEditToolDefinition(
  cwd: string,
  options: EditToolOptions = {},
): BuiltInTool<typeof parameters, EditToolDetails | undefined> {
  return {
    name: "edit",
    label: "edit",
    exclusive: true,
    unknownArguments: "refuse",
    description:
      "Replace text in a file. Each oldText must occur exactly once in the file as it is now, and must not " +
      "overlap another. Either all edits apply or none does.",
    promptSnippet: "Replace exact text in a file",
    promptGuidelines: ["Put all changes to one file in one edit call, each oldText just long enough to be unique."],
    parameters,
    prepareArguments,
    async execute(_id, input, signal, _onUpdate, ctx) {
      const folder = ctx?.cwd || cwd;
      // The queue is joined before anything is awaited, so that changes apply in the order of the calls.
      const edit = async (): Promise<EditOutcome> =>
        (await import("./edit-file.ts")).editFile(input, folder, options, seenFilesOf(options, ctx), signal);
      const path = resolvePath(input.path, folder);
      const { details, warning } = await withFileMutationQueue(path, edit, options.workspace);
      const summary = `Made ${counted(input.edits.length, "replacement")} in ${input.path}.`;
      return textResult(withNotes(summary, [warning]), details);
    },
  };
}

export const createEditTool = agentToolFactory(createEditToolDefinition);

/** Reshapes what models send in place of an `edits` array. Values stay as they are, for validation to judge. */
function prepareArguments(args: unknown): EditToolInput {
  if (!isRecord(args)) return args as EditToolInput;
  const named = Object.entries(args).map(([name, value]) => [name.replace(TEXT_NAME, "$1Text"), value]);
  const { oldText, newText, ...rest } = Object.fromEntries(named);
  let edits = typeof args.edits === "string" ? (parseLenientJson(args.edits) ?? args.edits) : args.edits;
  if (isRecord(edits)) edits = [edits];
  if (typeof oldText === "string") {
    edits ??= [];
    const repeats = (edit: unknown): boolean => isRecord(edit) && edit.oldText === oldText && edit.newText === newText;
    if (Array.isArray(edits) && !edits.some(repeats)) edits = [...edits, { oldText, newText }];
  }
  return (edits === args.edits ? args : { ...rest, edits }) as EditToolInput;
}
