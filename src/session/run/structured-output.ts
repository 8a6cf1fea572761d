import type { AgentEvent } from "../../agent/events.ts";
import type { AgentMessage } from "../../agent/messages.ts";
import { contentText } from "../../ai/types/messages.ts";
import { UsageError } from "../../base/errors.ts";
import { assertValidSchema } from "../../base/json/check-schema.ts";
import { isRecord, isZodSchema } from "../../base/json/json.ts";
import { findRoundedNumber } from "../../base/json/large-numbers.ts";
import { normalizeSchema, resolvePointer, subschemas } from "../../base/json/schema-walk.ts";
import { schemaProblems } from "../../base/json/validator.ts";
import { type CustomMessage, noteToModel } from "../../history/messages.ts";
import { textResult } from "../../tools/definition.ts";
import type { SessionTool } from "../tools/traits.ts";

export const TOOL_NAME = "submit_result";
const MAX_CORRECTIONS = 3;
const FIELD = "result";

export interface OutputState {
  submitted?: { value: unknown };
  misses: number;
  lastMiss: string;
}

const NO_OUTPUT: OutputState = { misses: 0, lastMiss: "" };

/** One run's answer as data: the tool that the model gives it through, and how often it has missed. */
export class StructuredOutput {
  readonly tool: SessionTool;
  state: OutputState = { ...NO_OUTPUT };
  /** The arguments of the latest reply's calls, as the model wrote them. */
  #written = "";

  constructor(written: object | boolean) {
    assertNoLookalike(written);
    assertValidSchema(written, "The output schema");
    const schema = normalizeSchema(written);
    const isWrapped = !fitsAsParameters(schema);
    const resultIn = (args: unknown): unknown => (isWrapped && isRecord(args) ? args[FIELD] : args);
    this.tool = {
      name: TOOL_NAME,
      label: "Submit result",
      description: "Hands in your final answer and ends the task. Call it once, when the work is done.",
      promptSnippet: "Hand in the final answer",
      promptGuidelines: [`A program reads your answer. Give it by calling ${TOOL_NAME}, not as text.`],
      parameters: isWrapped ? wrap(schema) : schema,
      unknownArguments: "allow",
      // It ends the run, which a call from a script would not.
      exposure: "model-only",
      // Checked as given, before the loop would coerce it: a program is promised what the model really said.
      prepareArguments: (given) => {
        const sent = given as Record<string, unknown>;
        const args = isWrapped ? { [FIELD]: intendedResult(schema, sent) } : sent;
        const problems =
          resultIn(args) === undefined ? [`"${FIELD}" is missing`] : schemaProblems(schema, resultIn(args));
        if (problems.length > 0) throw new Error(`The result does not fit the schema: ${problems.join("; ")}.`);
        const rounded = findRoundedNumber(args, this.#written);
        if (rounded) {
          throw new Error(
            `The number ${rounded} has too many digits to pass as a JSON number. Give it as a string, if the schema allows one. Never change a value that must be exact.`,
          );
        }
        return args;
      },
      execute: async (_id, args) => {
        this.state.submitted = { value: resultIn(args) };
        return { ...textResult("Accepted.", {}), terminate: true };
      },
    };
  }

  reset(): void {
    this.state = { ...NO_OUTPUT };
  }

  get submitted(): OutputState["submitted"] {
    return this.state.submitted;
  }

  /** Why the run must fail, once the model has used up its corrections. */
  get failure(): string | undefined {
    if (this.submitted || this.state.misses <= MAX_CORRECTIONS) return undefined;
    return `The model gave no valid result after ${MAX_CORRECTIONS} corrections. ${this.state.lastMiss}`;
  }

  noteEvent(event: AgentEvent): void {
    if (event.type === "turn_start") this.#written = "";
    if (event.type === "message_update" && event.assistantMessageEvent.type === "toolcall_delta")
      this.#written += event.assistantMessageEvent.delta;
  }

  observe(message: AgentMessage): void {
    // An answer given before the user's latest words does not answer them.
    if (message.role === "user") this.state.submitted = undefined;
    if (message.role === "toolResult" && message.toolName === TOOL_NAME && message.isError)
      this.#miss(contentText(message.content));
  }

  /** For a model that stopped without calling the tool. */
  remind(): CustomMessage {
    this.#miss(`It did not call ${TOOL_NAME}.`);
    return noteToModel("output-reminder", `Your answer is not in yet. Call ${TOOL_NAME} with it now.`);
  }

  #miss(why: string): void {
    this.state.misses++;
    this.state.lastMiss = why;
  }
}

/** JSON Schema ignores keywords that it does not know, so these would let any answer pass. */
function assertNoLookalike(schema: unknown): void {
  if (!isRecord(schema)) return;
  if (isZodSchema(schema))
    throw new UsageError("The output schema must be a JSON Schema. Convert a Zod schema with z.toJSONSchema().");
  if (isRecord(schema.schema) && !("type" in schema || "$ref" in schema))
    throw new UsageError('The output schema is wrapped in another object. Give only what its "schema" holds.');
}

/** Providers take only a plain object schema as a tool's parameters. */
function fitsAsParameters(schema: unknown): boolean {
  const combinators = ["anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref"];
  return isRecord(schema) && schema.type === "object" && !combinators.some((keyword) => keyword in schema);
}

/**
 * Models also send an object bare, or put a list or an object under a name of their own. The names tell which, since
 * almost any object fits a schema whose fields are optional.
 */
function intendedResult(schema: object | boolean, args: Record<string, unknown>): unknown {
  const fits = (value: unknown): boolean => schemaProblems(schema, value).length === 0;
  const fields = fieldsOf(schema);
  const names = Object.keys(args);
  if (names.length === 0) return undefined;
  if (FIELD in args) {
    const isBare = fields.includes(FIELD) && fits(args) && (names.length > 1 || !fits(args[FIELD]));
    return isBare ? args : args[FIELD];
  }
  if (fields.length > 0 ? names.some((name) => fields.includes(name)) : fits(args)) return args;
  // A name can change what a single value means, as in `{ "failed": true }`.
  const [value] = Object.values(args);
  return names.length === 1 && (isRecord(value) || Array.isArray(value)) ? value : undefined;
}

/** The fields that the outermost object may have, in any of its variants. */
function fieldsOf(schema: object | boolean): string[] {
  const variants = new Set<unknown>([schema]);
  for (const variant of variants) {
    if (!isRecord(variant)) continue;
    const { $ref, anyOf, oneOf, allOf } = variant;
    if (typeof $ref === "string") variants.add(resolvePointer(schema, $ref.replace(/^[^#]*/, "")));
    for (const branch of [anyOf, oneOf, allOf].flat()) variants.add(branch);
  }
  return [...variants].filter(isRecord).flatMap(({ properties }) => Object.keys(properties ?? {}));
}

/** The schema as one field of an object. Its references are moved along with it. */
function wrap(schema: object | boolean): object {
  const { $schema, $id, ...inner }: Record<string, unknown> =
    typeof schema === "object" ? { ...structuredClone(schema) } : {};
  for (const node of subschemas(inner)) {
    if (typeof node.$ref !== "string") continue;
    const pointer = node.$ref.replace(String($id ?? ""), "");
    if (/^(#|#\/.*|)$/.test(pointer)) node.$ref = `#/properties/${FIELD}${pointer.slice(1)}`;
  }
  return { $schema, type: "object", properties: { [FIELD]: inner }, required: [FIELD], additionalProperties: false };
}
