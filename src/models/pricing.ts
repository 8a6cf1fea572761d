import type { Model } from "../ai/types/model.ts";
import { UsageError } from "../base/errors.ts";
import type { Provider } from "./provider.ts";

const THIS_MACHINE = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\]|0\.0\.0\.0)$/;

/** Refuses a hosted model whose price nobody gave, since a cost limit could never trip on it. */
export function assertPriced(model: Model, provider: Provider | undefined): void {
  const { id, cost } = model;
  if (cost.input > 0 || cost.output > 0 || provider?.statesCost(id) || !isHosted(model, provider)) return;
  throw new UsageError(
    `A cost limit needs a price, and ${model.provider}/${id} has none. Give the model a "cost" in models.json, or limit turns or time instead.`,
  );
}

/** A hosted provider stays hosted behind a proxy on this machine. */
function isHosted({ baseUrl }: Model, provider: Provider | undefined): boolean {
  if (provider?.builtIn) return !!provider.builtIn.keyVariables;
  return URL.canParse(baseUrl) && !THIS_MACHINE.test(new URL(baseUrl).hostname);
}
