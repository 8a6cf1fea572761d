import type { ModelStage } from "../../../agent/model-stages.ts";
import { once } from "../../../base/once.ts";

/** The help loads at the first request that needs it. */
export function helpSmallModels(): ModelStage {
  const load = once(async () => new (await import("./help.ts")).SmallModelHelp());
  return (request, next) =>
    request.model.smallModel && request.purpose === "turn"
      ? load().then((help) => help.run(request, next))
      : next(request);
}
