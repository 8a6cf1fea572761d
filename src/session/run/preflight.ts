import { NO_MODEL } from "../../agent/state.ts";
import { noModelError } from "../../models/initial-model.ts";
import type { SessionCore } from "../core.ts";
import type { Fallback } from "../recovery/fallback.ts";
import type { ToolSet } from "../tools/tool-set.ts";
import type { Run } from "./run.ts";

/** Makes ready what a run needs, or throws the reason why it cannot start. */
export async function preflight(
  run: Run,
  { agent, models }: SessionCore,
  { fallback, tools }: { fallback: Fallback; tools: ToolSet },
): Promise<void> {
  if (agent.state.model === NO_MODEL) throw noModelError(models);
  // A fallback that cannot be used should be found now, and not in the outage that it is meant for.
  for (const model of fallback.models) models.assertUsable(model);
  if (run.limits.maxCost !== undefined)
    for (const model of [agent.state.model, ...fallback.models]) models.assertPriced(model);
  const { outputSchema } = run.limits;
  if (outputSchema !== undefined) {
    const { StructuredOutput } = await import("./structured-output.ts");
    run.output = new StructuredOutput(outputSchema);
    tools.register([run.output.tool], { origin: "builtin", insist: true });
  }
  await models.prepare(agent.state.model, run.signal).catch((thrown: unknown) => {
    if (!run.signal.aborted) throw thrown;
  });
}
