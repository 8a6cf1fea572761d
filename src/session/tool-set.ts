import type { AnyAgentTool } from "../agent/tool.ts";
import { UsageError } from "../base/errors.ts";
import { isRecord } from "../base/json.ts";
import { createSyntheticSourceInfo, type SourceInfo } from "../base/source-info.ts";
import { createBuiltInToolDefinitions } from "../tools/built-in.ts";
import { type AnyToolDefinition, type ToolContext, toAgentTool } from "../tools/definition.ts";
import type { SessionCore } from "./core.ts";
import { shellOptionsOf } from "./shell-options.ts";
import { type ToolChoices, ToolSelection } from "./tool-selection.ts";

export interface ToolInfo
  extends Pick<AnyToolDefinition, "name" | "description" | "parameters" | "outputSchema" | "promptGuidelines"> {
  sourceInfo: SourceInfo;
}

interface Registration {
  source?: string;
  /** Turns the tools on, even past an allowlist. */
  insist?: boolean;
}

/** The tools that a session has, and which of them the model is offered. */
export class ToolSet {
  readonly #core: SessionCore;
  readonly #selection: ToolSelection;
  readonly #getContext: () => ToolContext;
  readonly #registered = new Map<
    string,
    { definition: AnyToolDefinition; sourceInfo: SourceInfo; tool: AnyAgentTool }
  >();
  readonly #seen = new Set<string>();
  #active = new Set<string>();

  constructor(core: SessionCore, choices: ToolChoices, getContext: () => ToolContext) {
    this.#core = core;
    this.#selection = new ToolSelection(choices);
    this.#getContext = getContext;
    const read = { autoResizeImages: core.settings.current.images.autoResize };
    this.register(createBuiltInToolDefinitions(core.cwd, { bash: shellOptionsOf(core), read }), { source: "builtin" });
  }

  /** A tool replaces an earlier one of its name. One that the caller's choices forbid is left out. */
  register(definitions: readonly AnyToolDefinition[], { source = "sdk", insist = false }: Registration = {}): void {
    const defaults = this.#core.settings.current.defaultTools;
    for (const definition of definitions) {
      const { name } = definition;
      assertDeclarable(definition);
      this.#seen.add(name);
      if (insist ? this.#selection.excludes(name) : !this.#selection.allows(name)) continue;
      if (insist || (!this.#registered.has(name) && this.#selection.startsActive(definition, defaults)))
        this.#active.add(name);
      const sourceInfo = createSyntheticSourceInfo(`<${source}:${name}>`, { source });
      this.#registered.set(name, { definition, sourceInfo, tool: toAgentTool(definition, this.#getContext) });
    }
    this.#offer();
  }

  unregister(names: readonly string[]): void {
    for (const name of names) this.#registered.delete(name);
    this.#offer();
  }

  describe(): ToolInfo[] {
    return [...this.#registered.values()].map(
      ({ definition: { name, description, parameters, outputSchema, promptGuidelines }, sourceInfo }) => ({
        name,
        description,
        parameters,
        outputSchema,
        promptGuidelines,
        sourceInfo,
      }),
    );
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

/** A declaration that providers refuse would fail every request of the session. */
export function assertDeclarable({ name, parameters }: AnyToolDefinition): void {
  if (!/^[\w-]{1,64}$/.test(name ?? ""))
    throw new UsageError(`The tool name "${name}" must be 1 to 64 letters, digits, _ or -.`);
  if (!isRecord(parameters)) throw new UsageError(`The tool "${name}" needs "parameters": a JSON Schema of an object.`);
}
