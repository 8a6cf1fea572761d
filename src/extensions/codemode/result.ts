// What the model reads of a script, in the layout that Pi gives it.
import type { AgentToolResult } from "../../agent/tool.ts";
import type { ImageContent, TextContent } from "../../ai/types/messages.ts";
import { messageOf } from "../../base/errors.ts";
import { groupedBy } from "../../base/group.ts";
import { betweenCharacters, counted, figure } from "../../base/text/format.ts";
import { prepareImage } from "../../tools/read/image.ts";
import type { SpillFile } from "../../workspace/workspace.ts";
import type { ScriptCalls } from "./calls.ts";
import type { OutputItem } from "./engine/protocol.ts";
import type { ScriptOutcome } from "./engine/run-script.ts";
import type { CodemodeToolDetails } from "./types.ts";

const CHARS_PER_TOKEN = 4;

interface ResultOptions {
  calls: ScriptCalls;
  durationMs: number;
  maxOutputTokens: number;
  autoResizeImages?: boolean;
  createSpillFile(): SpillFile;
}

type Block = TextContent | ImageContent;

export async function scriptResult(
  outcome: ScriptOutcome,
  options: ResultOptions,
): Promise<AgentToolResult<CodemodeToolDetails>> {
  const { output, ending } = outcome;
  const isError = ending.error !== undefined;
  const seconds = (options.durationMs / 1000).toFixed(1);
  const { text, fullOutputPath } = fitted(outputText(output), options);
  const body = [text, ...closingNotes(outcome, options.calls)].filter(Boolean).join("\n");
  const content: Block[] = [
    textBlock(`Script ${isError ? "failed" : "completed"}\nWall time ${seconds} seconds\nOutput:\n`),
  ];
  if (body) content.push(textBlock(body));
  for (const item of output) if (item.kind === "image") content.push(...(await imageBlocks(item.text, options)));
  return { content, details: { calls: options.calls.listed(), fullOutputPath }, ...(isError && { isError }) };
}

function outputText(output: OutputItem[]): string {
  const textsOf = (wanted: OutputItem["kind"]): string[] =>
    output.flatMap(({ kind, text }) => (kind === wanted ? text : []));
  const [texts, logged] = [textsOf("text"), textsOf("console")];
  const parts = texts.length > 1 ? texts.map((text, at) => `==> text ${at + 1}/${texts.length} <==\n${text}`) : texts;
  if (logged.length > 0) parts.push(`<console_output>\n${logged.join("\n")}\n</console_output>`);
  return parts.map((part, at) => (at < parts.length - 1 && !part.endsWith("\n") ? `${part}\n` : part)).join("");
}

/** Output that is too long keeps its two ends. */
function fitted(text: string, options: ResultOptions): { text: string; fullOutputPath?: string } {
  const half = Math.floor((options.maxOutputTokens * CHARS_PER_TOKEN) / 2);
  if (text.length <= 2 * half) return { text };
  const [from, to] = [betweenCharacters(text, half), betweenCharacters(text, text.length - half)];
  const { path, note } = save(Buffer.from(text), "Full output:", options);
  const cut = `${text.slice(0, from)}\n[${figure(to - from)} characters omitted]\n${text.slice(to)}`;
  return { text: `${cut}\n\n${note}`, fullOutputPath: path };
}

/** They are never cut, since the model must know what has and has not happened. */
function closingNotes({ ending }: ScriptOutcome, { all }: ScriptCalls): string[] {
  if (ending.error === undefined) {
    const cancelled = (ending.unsent ?? 0) + all.filter(({ status }) => status === "cancelled").length;
    // A quick call ends before it can be cancelled, and may have failed.
    const unseen = (ending.unanswered ?? 0) - cancelled;
    const notes: string[] = [];
    if (cancelled > 0) notes.push(`[Cancelled ${counted(cancelled, "call")} that the script did not await.]`);
    if (unseen > 0) notes.push(`[The script did not await ${counted(unseen, "call")}, whose outcome is not shown.]`);
    return notes;
  }
  const groups = [...groupedBy(all, ({ name, status }) => `${name} (${status})`)];
  const made = groups.map(([label, { length }]) => (length > 1 ? `${length} × ${label}` : label)).join(", ");
  return [
    `Script error:\n${ending.error}\n`,
    made ? `These calls were made, and stand: ${made}` : "It called no tool.",
  ];
}

async function imageBlocks(base64: string, options: ResultOptions): Promise<Block[]> {
  const bytes = Buffer.from(base64, "base64");
  try {
    const image = await prepareImage(bytes, { autoResize: options.autoResizeImages });
    return [textBlock(save(bytes, "Image saved to", options).note), image];
  } catch (thrown) {
    return [textBlock(`[An image was left out. ${messageOf(thrown)}]`)];
  }
}

function save(bytes: Uint8Array, label: string, { createSpillFile }: ResultOptions): { path?: string; note: string } {
  let file: SpillFile | undefined;
  try {
    file = createSpillFile();
    file.append(bytes);
    return { path: file.path, note: `[${label} ${file.path}]` };
  } catch (thrown) {
    return { note: `[It could not be saved to a file: ${messageOf(thrown)}]` };
  } finally {
    file?.close();
  }
}

function textBlock(text: string): TextContent {
  return { type: "text", text };
}
