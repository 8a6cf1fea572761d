// Gemini 3 takes a thinking level and enforces signatures. Gemini 2.5 takes a budget.
import { type Dialect, fields, filled, IMAGE_TYPE, isObject, matches, must, oneOf, pieces } from "./dialect.ts";

const RPC = "type.googleapis.com/google.rpc";
const DAILY = { "@type": `${RPC}.QuotaFailure`, violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel" }] };
const ERRORS = {
  invalid: [400, "INVALID_ARGUMENT"],
  key: [400, "INVALID_ARGUMENT", { details: [{ "@type": `${RPC}.ErrorInfo`, reason: "API_KEY_INVALID" }] }],
  model: [404, "NOT_FOUND"],
  quota: [429, "RESOURCE_EXHAUSTED", { details: [DAILY, { "@type": `${RPC}.RetryInfo`, retryDelay: "1s" }] }],
  busy: [503, "UNAVAILABLE"],
  overflow: [
    400,
    "INVALID_ARGUMENT",
    { message: "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)." },
  ],
};
const SKIP = "skip_thought_signature_validator";
const isThree = (model) => model.startsWith("gemini-3");
const only = (content, kind) => content?.parts.flatMap((part) => part[kind] ?? []) ?? [];

function checkPart(part, role, { model, verify }) {
  const [kind, ...others] = ["text", "inlineData", "functionCall", "functionResponse"].filter((name) => name in part);
  must(kind && others.length === 0, "a part must hold one kind of data");
  fields(part, `${kind} thought? thoughtSignature?`);
  if (part.thoughtSignature !== undefined && part.thoughtSignature !== SKIP)
    must(verify(part.thoughtSignature).kind === kind, "the signature is of another part");
  if (kind === "text") must(part.text || part.thoughtSignature, "empty text block");
  if (kind === "inlineData") {
    fields(part.inlineData, "mimeType data");
    matches(part.inlineData.mimeType, IMAGE_TYPE, "image");
  }
  if (kind === "functionCall") {
    fields(part.functionCall, "name args? id?");
    must(role === "model" && isObject(part.functionCall.args ?? {}), "bad arguments");
  }
  if (kind === "functionResponse") {
    fields(part.functionResponse, "name response id? parts?");
    must(role === "user" && isObject(part.functionResponse.response), "bad response");
    must(isThree(model) || !part.functionResponse.parts, "this model takes no images in a function response");
  }
}

function checkContents(exchange) {
  const contents = filled(exchange.body.contents, "contents");
  for (const content of contents) {
    fields(content, "role parts");
    oneOf(content.role, "user model", "role");
    for (const part of filled(content.parts, "parts")) checkPart(part, content.role, exchange);
  }
  const turnStart = contents.findLastIndex(
    (content) => content.role === "user" && !only(content, "functionResponse").length,
  );
  const names = (list) => list.map(({ name, id }) => `${name} ${id}`).join();
  for (const [at, content] of contents.entries()) {
    const results = only(content, "functionResponse");
    must(results.length <= only(contents[at - 1], "functionCall").length, "a result without its call");
    const first = content.parts.find((part) => part.functionCall);
    if (!first) continue;
    must(contents[at - 1]?.role === "user", "a call must come straight after a user turn");
    must(
      names(only(content, "functionCall")) === names(only(contents[at + 1], "functionResponse")),
      "a call without its result",
    );
    if (isThree(exchange.model) && at > turnStart) must(first.thoughtSignature, "missing signature");
  }
  must(contents.at(-1).role === "user", "the conversation must end with a user message");
}

function checkConfig(config, model) {
  fields(config, "maxOutputTokens? temperature? topP? topK? stopSequences? thinkingConfig?");
  const { thinkingConfig: thinking = {} } = config;
  fields(thinking, "includeThoughts? thinkingBudget? thinkingLevel?");
  oneOf(thinking.thinkingLevel?.toUpperCase(), isThree(model) ? "MINIMAL LOW MEDIUM HIGH" : "", "thinking level");
  const { thinkingBudget: budget } = thinking;
  must(budget === undefined || (!thinking.thinkingLevel && budget >= -1 && budget <= 24_576), "bad thinking budget");
}

export const gemini: Dialect = {
  base: "/v1beta",
  models: ["gemini-3-flash-preview", "gemini-2.5-flash"],
  route: (path) => /^\/v1beta\/models\/([^/:]+):streamGenerateContent\?alt=sse$/.exec(path)?.[1],
  key: (headers) => headers["x-goog-api-key"],
  check(exchange) {
    const { body, model } = exchange;
    fields(body, "contents systemInstruction? tools? toolConfig? generationConfig? safetySettings?");
    if (body.systemInstruction)
      for (const part of filled(body.systemInstruction.parts, "parts")) checkPart(part, "user", exchange);
    checkConfig(body.generationConfig ?? {}, model);
    must(body.tools || !body.toolConfig, "toolConfig without tools");
    for (const tool of body.tools ?? []) {
      for (const declared of filled(tool.functionDeclarations, "tools")) {
        fields(declared, "name description? parameters? parametersJsonSchema?");
        matches(declared.name, /^[a-z_][\w.:-]{0,127}$/i, "tool name");
        must(
          !/"(\$ref|const|oneOf|additionalProperties)":/.test(JSON.stringify(declared.parameters ?? {})),
          "bad tool schema",
        );
      }
    }
    checkContents(exchange);
  },
  events({ thinking, text, calls = [], stop }, { model, id, sign }) {
    const parts = [
      ...pieces(thinking).map((piece) => ({ text: piece, thought: true })),
      ...pieces(text).map((piece) => ({ text: piece })),
      // Gemini sends a call whole or not at all.
      ...calls
        .filter(({ args }) => typeof args !== "string")
        .map((call, at) => ({
          functionCall: { name: call.name, args: call.args, id: call.id ?? (isThree(model) ? id("fn") : undefined) },
          thoughtSignature: at === 0 ? sign({ kind: "functionCall" }) : undefined,
        })),
    ];
    if (isThree(model) && !calls.length) parts.push({ text: "", thoughtSignature: sign({ kind: "text" }) });
    const broken = calls.some(({ args }) => typeof args === "string");
    const finishReason =
      { length: "MAX_TOKENS", refusal: "SAFETY" }[stop] ?? (broken ? "MALFORMED_FUNCTION_CALL" : "STOP");
    const head = { modelVersion: model, responseId: id("r"), usageMetadata: { promptTokenCount: 99 } };
    const usageMetadata = {
      promptTokenCount: 100,
      cachedContentTokenCount: 30,
      candidatesTokenCount: 15,
      thoughtsTokenCount: 5,
      totalTokenCount: 120,
    };
    return [
      ...parts.map((part) => ({ ...head, candidates: [{ index: 0, content: { role: "model", parts: [part] } }] })),
      { ...head, candidates: [{ index: 0, content: { role: "model" }, finishReason }], usageMetadata },
    ];
  },
  frame: (event) => `data: ${JSON.stringify(event)}\r\n\r\n`,
  trailer: "",
  keepAlive: ": keep-alive\r\n\r\n",
  streamError: JSON.stringify({ error: { code: 503, message: "Overloaded", status: "UNAVAILABLE" } }, null, 2),
  error(kind, message) {
    const [code, status, more] = ERRORS[kind];
    return { status: code, body: { error: { code, message, status, ...more } } };
  },
};
