// A small model that means to add to a file will often give only the new part, in place of all that was there.
import { applyEdits, format } from "jsonc-parser";
import type { KnownFiles } from "./known-files.ts";
import type { Progress } from "./progress.ts";
import { asksOnlyToAdd, wordsIn } from "./request.ts";
import type { Call } from "./step.ts";

/** The share of a file's words that a change may drop unasked. */
const MAX_LOSS = 0.3;

/** The call as it should run, or with the reason why it must not. A model that insists may drop more. */
export function checkChange(call: Call, files: KnownFiles, { request, questioned }: Progress): Call {
  if (call.name !== "write" && call.name !== "edit") return call;
  const path = files.pathOf(call);
  if (call.name === "write" && files.hasUnseenText(path))
    return { ...call, argumentsError: `${path} holds text that you have not seen, which would be lost.` };
  const before = files.texts.get(path);
  const after = files.textAfter(call);
  if (before === undefined || after === undefined) return call;

  const accountedFor = new Set([...wordsIn(after), ...wordsIn(request)]);
  const words = [...new Set(wordsIn(before))];
  const lost = words.filter((word) => !accountedFor.has(word)).length;
  const isAddition = asksOnlyToAdd(request);
  const writing = (text: string): Call =>
    call.name === "write" ? { ...call, arguments: { ...call.arguments, content: laidOutLike(before, text) } } : call;
  if (call.name === "write" && isAddition && lost > 0 && isOnlyNewLines(before, after))
    return writing(withLineEnd(before) + after);
  const [atFirst, onInsisting] = isAddition ? [0, MAX_LOSS] : [MAX_LOSS, 1];
  if (lost > words.length * (questioned.has(path) ? onInsisting : atFirst))
    return { ...call, argumentsError: `Text in ${path} would be lost. Keep the lines that are there.` };
  return writing(after);
}

/** A JSON or XML document has one root, so nothing can follow it. */
function isOnlyNewLines(before: string, after: string): boolean {
  const linesOf = (text: string): string[] =>
    text
      .split("\n")
      .map((line) => line.trim())
      .filter((line) => /\w/.test(line));
  const old = new Set(linesOf(before));
  return !/^\s*(?:[{<]|\[\s*[\n{"\d])/.test(before) && !linesOf(after).some((line) => old.has(line));
}

/** Inside a JSON string, a model leaves out the last line end, and puts a JSON file on one line. */
function laidOutLike(before: string, text: string): string {
  const indent = /^[{[]\r?\n([ \t]+)/.exec(before)?.[1];
  const options = { insertSpaces: indent !== "\t", tabSize: indent?.length, eol: "\n" };
  const isFlattened = indent !== undefined && /^[{[].*[}\]]\s*$/.test(text);
  const laidOut = isFlattened ? applyEdits(text, format(text, undefined, options)) : text;
  return before.endsWith("\n") ? withLineEnd(laidOut) : laidOut;
}

function withLineEnd(text: string): string {
  return text.replace(/[^\n]$/, "$&\n");
}
