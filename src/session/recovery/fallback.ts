import { type Model, modelsAreEqual } from "../../ai/types/model.ts";
import { fullName } from "../../models/model-name.ts";
import type { SessionCore } from "../core.ts";
import type { ModelSelection } from "../model/selection.ts";
import type { ReplyProblem } from "./reply-problem.ts";

/** A wrong key or a bad request is the caller's to fix, and another model would only hide it. */
const FALLBACK_KINDS: readonly ReplyProblem["kind"][] = ["transient", "quota", "empty"];

/** The models that take over when the session's own cannot answer. Each run starts again with the session's own. */
export class Fallback {
  readonly models: readonly Model[];
  readonly #core: SessionCore;
  readonly #selection: ModelSelection;
  /** The session's own first. */
  #failed: Model[] = [];
  #replacement: Model | undefined;

  constructor(core: SessionCore, selection: ModelSelection, models: readonly Model[]) {
    this.#core = core;
    this.#selection = selection;
    this.models = models;
  }

  /** The models that have failed in this run. */
  get failed(): readonly Model[] {
    return this.#failed;
  }

  /** For a run that an earlier process had moved to the present model. */
  adopt(failed: Model[]): void {
    this.#failed = failed;
    this.#replacement = this.#core.agent.state.model;
  }

  next({ kind }: ReplyProblem): Model | undefined {
    const spent = [...this.#failed, this.#core.agent.state.model];
    if (!FALLBACK_KINDS.includes(kind)) return undefined;
    return this.models.find((model) => !spent.some((other) => modelsAreEqual(other, model)));
  }

  async moveTo(model: Model, { message }: ReplyProblem): Promise<void> {
    const from = this.#core.agent.state.model;
    await this.#selection.setModel({ model }, {});
    this.#failed.push(from);
    this.#replacement = model;
    this.#core.emit({ type: "model_fallback", from: fullName(from), to: fullName(model), errorMessage: message });
  }

  /** Gives the session its own model back, unless the user has chosen another meanwhile. */
  async restore(): Promise<void> {
    const [model] = this.#failed.splice(0);
    if (model && this.#core.agent.state.model === this.#replacement) await this.#selection.setModel({ model }, {});
  }
}
