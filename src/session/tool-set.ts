import type { AnyAgentTool } from "../agent/tool.ts";
import { createBuiltInToolDefinitions } from "../tools/built-in.ts";
import { type AnyToolDefinition, type ToolContext, toAgentTool } from "../tools/definition.ts";
import type { SessionCore } from "./core.ts";
import { shellOptionsOf } from "./shell-options.ts";
import { type ToolChoices, ToolSelection } from "./tool-selection.ts";

/** The tools that a session has, and which of them the model is offered. */
export class ToolSet {
  readonly #core: SessionCore;
  readonly #selection: ToolSelection;
  readonly #getContext: () => ToolContext;
  readonly #registered = new Map<string, { definition: AnyToolDefinition; tool: AnyAgentTool }>();
  readonly #seen = new Set<string>();
  #active = new Set<string>();

  constructor(core: SessionCore, choices: ToolChoices, getContext: () => ToolContext) {
    this.#core = core;
    this.#selection = new ToolSelection(choices);
    this.#getContext = getContext;
    const read = { autoResizeImages: core.settings.current.images.autoResize };
    this.register(createBuiltInToolDefinitions(core.cwd, { bash: shellOptionsOf(core), read }));
  }

  /** A tool replaces an earlier one of its name. One that the caller's choices forbid is left out. */
  register(definitions: readonly AnyToolDefinition[]): void {
    const defaults = this.#core.settings.current.defaultTools;
    for (const definition of definitions) {
      const { name } = definition;
      this.#seen.add(name);
      if (!this.#selection.allows(name)) continue;
      if (!this.#registered.has(name) && this.#selection.startsActive(definition, defaults)) this.#active.add(name);
      this.#registered.set(name, { definition, tool: toAgentTool(definition, this.#getContext) });
    }
    this.#offer();
  }

  assertChoicesMatch(): void {
    this.#selection.assertAllMatch([...this.#seen], this.#core.settings.getSettings().defaultTools ?? []);
  }

  all(): AnyToolDefinition[] {
    return [...this.#registered.values()].map(({ definition }) => definition);
  }

  /** In the order of registration, which keeps requests the same from run to run. */
  active(): AnyToolDefinition[] {
    return this.all().filter(({ name }) => this.#active.has(name));
  }

  setActive(names: readonly string[]): void {
    this.#active = new Set(names);
    this.#offer();
  }

  #offer(): void {
    this.#core.agent.state.tools = [...this.#registered].flatMap(([name, { tool }]) =>
      this.#active.has(name) ? tool : [],
    );
  }
}
