// The help for a model whose entry says `smallModel`. The session sees ordinary replies and calls; only the model sees
// the steps. docs/local-model.md describes each measure.
import type { ReplyStream } from "../../../agent/hooks.ts";
import { llmContext, type ModelPipeline, type ModelRequest } from "../../../agent/model-stages.ts";
import { repairHistory } from "../../../ai/repair.ts";
import { streamReply } from "../../../ai/stream/reply.ts";
import type { AssistantMessage } from "../../../ai/types/messages.ts";
import type { Model } from "../../../ai/types/model.ts";
import { sectionBody } from "../../../resources/system-prompt.ts";
import { checkChange } from "./changes.ts";
import { Conversation, LOOK_MODEL } from "./conversation.ts";
import { systemPrompt } from "./prompt.ts";
import { StepRelay } from "./relay.ts";
import { simplifyTool, stepSchema } from "./step.ts";

/** How servers refuse a field or a schema. llama-server answers 500 to a schema that it cannot compile. */
const REFUSAL_STATUSES = [400, 422, 500, 501];

/** One serves one session. */
export class SmallModelHelp {
  /** The models whose servers take no response schema. */
  readonly #withoutSchema = new Set<string>();

  async run(request: ModelRequest, next: ModelPipeline): Promise<ReplyStream> {
    const { model, options } = request;
    const context = llmContext(request);
    const { system, messages } = repairHistory(model, context);
    const tools = system?.toolsAdded?.map(simplifyTool) ?? [];
    if (!system || tools.length === 0 || options.toolChoice === "none") return next(request);

    return streamReply(model, context, options, async (reply) => {
      const conversation = new Conversation(messages, sectionBody(system.sections?.cwd) ?? "/");
      const look = conversation.look(tools);
      if (look.length > 0) {
        reply.message.responseModel = LOOK_MODEL;
        for (const call of look) reply.toolCall(call.name, call.arguments);
        return;
      }

      const asSteps = { systemPrompt: systemPrompt(system, tools), messages: conversation.messages };
      const relay = new StepRelay(reply);
      // Sampling adds only slips to steps this short. A temperature in the model's entry still holds.
      const temperature = options.temperature ?? (model.samplingParams?.temperature === undefined ? 0 : undefined);
      const ask = async (responseSchema?: object): Promise<AssistantMessage> => {
        const stepOptions = { ...options, temperature, reasoning: undefined, responseSchema };
        return relay.follow(await next({ ...request, context: asSteps, options: stepOptions }));
      };
      const message = await this.#askWithSchema(model, stepSchema(conversation.progress.choices(tools)), ask);
      for (const call of relay.finish(message, tools)) {
        const { name, arguments: args, argumentsError } = checkChange(call, conversation.files, conversation.progress);
        const streamed = reply.startCall(name);
        if (argumentsError) streamed.block.argumentsError = argumentsError;
        reply.callArguments(streamed, JSON.stringify(args));
      }
    });
  }

  /** If the server refuses the request, and takes it without the schema, it gets none from then on. */
  async #askWithSchema(
    model: Model,
    schema: object,
    ask: (schema?: object) => Promise<AssistantMessage>,
  ): Promise<AssistantMessage> {
    const name = `${model.provider}/${model.id}`;
    if (this.#withoutSchema.has(name)) return ask();
    const first = await ask(schema);
    const { status = 0, kind } = first.failure ?? {};
    if (first.content.length > 0 || kind === "overflow" || !REFUSAL_STATUSES.includes(status)) return first;
    const second = await ask();
    // A 500 may have been a passing fault.
    if (!second.failure && status !== 500) this.#withoutSchema.add(name);
    return second;
  }
}
