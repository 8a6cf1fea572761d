import type { Node, ParseOptions } from "jsonc-parser";
import { UsageError } from "../errors.ts";
import { lazyModule } from "../lazy-module.ts";
import { MAX_JSON_DEPTH, MEGABYTE } from "../limits.ts";
import { isRecord, parseJson, tryParseJson } from "./json.ts";

export const MAX_JSON_FILE_BYTES: number = 16 * MEGABYTE;

/** Most files are plain JSON, and never need it. */
const parser = lazyModule<typeof import("../../lazy/jsonc.ts")>("lazy/jsonc");

const DIALECT = { allowTrailingComma: true, allowEmptyContent: true };

const CAUSES: Record<string, string> = {
  InvalidSymbol: "unexpected text (names and strings need straight double quotes)",
  InvalidEscapeCharacter: "a backslash in a string must be doubled",
  InvalidCharacter: "a string holds a raw control character",
  UnexpectedEndOfString: "a string is not closed",
  UnexpectedEndOfComment: "a comment is not closed",
  InvalidCommentToken: "comments are not allowed",
  CommaExpected: "a comma is missing",
  ColonExpected: "a colon is missing",
  ValueExpected: "a value is missing",
  PropertyNameExpected: "a name in double quotes is missing",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "more text follows the end of the value",
};

/** JSON with comments and trailing commas. Undefined when the text holds no value. `source` names it in errors. */
export function parseJsonc(text: string, source: string): unknown {
  try {
    return parseJson(text);
  } catch {
    const tree = parseJsoncTree(text, source);
    // The library's objects have no prototype. The clone's are ordinary.
    return tree && structuredClone(parser().getNodeValue(tree));
  }
}

export function parseJsoncTree(text: string, source: string): Node | undefined {
  // The parser recurses and carries on after an error, so a first pass stops at the first problem.
  validate(text, DIALECT, (cause, line, column) => {
    throw new UsageError(
      `${source} is not valid JSON at line ${line + 1}, column ${column + 1}: ${cause}. Correct it and try again.`,
    );
  });
  return parser().parseTree(text, [], DIALECT);
}

/** The first error in the text, if it has one. Lines count from 1. */
export function findJsonError(text: string, dialect: "json" | "jsonc"): { line: number; cause: string } | undefined {
  // The message of `JSON.parse` does not always give a position.
  if (tryParseJson(text) !== undefined) return undefined;
  let first: { line: number; cause: string } | undefined;
  try {
    validate(text, dialect === "jsonc" ? DIALECT : { disallowComments: true }, (cause, line) => {
      first = { line: line + 1, cause };
      throw new SyntaxError(cause);
    });
  } catch (thrown) {
    if (!first) throw thrown;
  }
  return first;
}

function validate(
  text: string,
  dialect: ParseOptions,
  refuse: (cause: string, line: number, column: number) => never,
): void {
  const { printParseErrorCode, visit } = parser();
  let depth = 0;
  const enter = (_offset: number, _length: number, line: number, column: number): void => {
    if (++depth > MAX_JSON_DEPTH) refuse(`it nests deeper than the limit of ${MAX_JSON_DEPTH} levels`, line, column);
  };
  const leave = (): void => void depth--;
  visit(
    text,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: leave,
      onArrayEnd: leave,
      onError(code, _offset, _length, line, column): void {
        refuse(CAUSES[printParseErrorCode(code)] ?? "a number or an escape is malformed", line, column);
      },
    },
    dialect,
  );
}

/** The object that a file must hold. A missing or blank file counts as an empty one. */
export function expectObject(value: unknown, source: string): Record<string, unknown> {
  if (value === undefined) return {};
  if (!isRecord(value)) throw new UsageError(`${source} must hold one JSON object, between { and }.`);
  return value;
}
