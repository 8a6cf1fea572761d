// The whole life of a model request, in order. A request for a summary takes the same path.

import {
  hostApiKey,
  hostContextHooks,
  type ModelPipeline,
  type ModelStage,
  rewriteMessages,
  sendRequest,
  useTransport,
} from "../../agent/model-stages.ts";
import type { Transport } from "../../ai/types/request.ts";
import { compose } from "../../base/async/middleware.ts";
import type { SessionCore } from "../core.ts";
import type { Recovery } from "../recovery/recovery.ts";
import type { Runner } from "../run/runner.ts";
import { blockImages } from "./block-images.ts";
import { payFromBudget } from "./budget.ts";
import { describeRequest } from "./describe-request.ts";
import { estimateBrokenReplies } from "./estimate.ts";
import { routeVirtualModel } from "./route-stage.ts";
import type { SessionBudget } from "./session-budget.ts";
import { helpSmallModels } from "./small/stage.ts";

export function createModelPipeline({
  core,
  runner,
  recovery,
  budget,
  config,
}: {
  config: { transport?: Transport };
  core: SessionCore;
  runner: Runner;
  recovery: Recovery;
  budget: SessionBudget;
}): ModelPipeline {
  const requestSpan = core.tracing?.requestSpan;
  const extensionContext = rewriteMessages((messages) => core.env.hooks?.run.transformContext(messages));
  const extensionProviderHooks: ModelStage = (request, next) =>
    core.env.hooks?.run.wrapRequest(request, next) ?? next(request);
  const payFromAccount: ModelStage = (request, next) => runner.account?.pay(request, next) ?? next(request);
  const pay = payFromBudget(
    () => budget.current,
    (spent) => runner.run?.stopAtBudget(spent),
    // After a restart, a budget counts what the history holds.
    ({ provider, model }, usage) => core.history.appendUsage("estimate", provider, model, usage),
  );

  return compose(
    [
      routeVirtualModel({ core, runner, recovery }), // asks a virtual model which physical one answers
      runner.enforceLimits, // ends a run that may make no more requests
      extensionContext, // `context` and `context_with_system`
      describeRequest(core), // for a recording or a replay, outlines what is asked
      hostContextHooks, // the agent's `transformContext` and `convertToLlm`
      blockImages(core.settings), // leaves images out, if the settings say so
      helpSmallModels(), // turns the request into steps and back, if the model's entry says `smallModel`
      pay, // reserves the request's cost from the budget, and settles it afterwards
      payFromAccount, // on a server, counts the request towards its owner's spending
      hostApiKey, // the agent's `getApiKey`
      useTransport(config.transport), // the session's `transport`
      extensionProviderHooks, // `before_provider_request` and the other provider events
      requestSpan, // with a tracer, a span for each request that is sent
      estimateBrokenReplies, // adds the usage that a cut or aborted reply did not live to report
    ],
    sendRequest,
  );
}
