import type { AnyAgentTool } from "../../agent/tool.ts";
import { refuse, type ToolStage } from "../../agent/tool-stages.ts";
import { orElse, UsageError } from "../../base/errors.ts";
import { isRecord } from "../../base/json/json.ts";
import { SHELL_TOOLS } from "../../base/shell-tools.ts";
import { createSyntheticSourceInfo, type SourceInfo } from "../../base/source-info.ts";
import type { BashToolInput } from "../../tools/bash/bash.ts";
import { onlyReads } from "../../tools/bash/reading.ts";
import { createBuiltInToolDefinitions } from "../../tools/built-in.ts";
import { type ToolContext, toAgentTool } from "../../tools/definition.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { SessionCore } from "../core.ts";
import { shellOptionsOf } from "../shell/user-shell.ts";
import { type ToolChoices, ToolSelection } from "./selection.ts";
import type { SessionTool, ToolExposure, ToolInfo, ToolLoadout } from "./traits.ts";

interface Registration {
  origin?: "builtin" | "sdk" | "extension";
  sourceInfo?: SourceInfo;
  /** Turns the tools on, even past an allowlist. */
  insist?: boolean;
}

interface Registered {
  definition: SessionTool;
  origin: NonNullable<Registration["origin"]>;
  sourceInfo: SourceInfo;
  tool: AnyAgentTool;
  /** The built-in tool that an extension's has replaced, and whether it was on. */
  replaced?: { builtIn: Registered; wasActive: boolean };
}

/** The tools that a session has, and which of them the model is offered. */
export class ToolSet {
  readonly #core: SessionCore;
  readonly #selection: ToolSelection;
  readonly #getContext: () => ToolContext;
  readonly #registered = new Map<string, Registered>();
  readonly #seen = new Set<string>();
  #active = new Set<string>();
  #narrowing: { selection: ToolSelection; isList: boolean } | undefined;
  /** The names that `narrow` keeps out, which no later tool may take. */
  readonly #withheld = new Set<string>();
  #hidden: readonly string[] = [];
  #isOfferStale = false;

  constructor(core: SessionCore, choices: ToolChoices, getContext: () => ToolContext, writable: Workspace) {
    this.#core = core;
    this.#selection = new ToolSelection(choices);
    this.#getContext = getContext;
    const read = { autoResizeImages: core.settings.current.images.autoResize };
    this.register(
      createBuiltInToolDefinitions(core.cwd, {
        workspace: core.workspace,
        bash: shellOptionsOf(core),
        powershell: shellOptionsOf(core),
        read,
        edit: { workspace: writable },
        write: { workspace: writable },
      }),
      { origin: "builtin" },
    );
  }

  /** Active tools that the model is not told of. */
  get hidden(): readonly string[] {
    if (this.#isOfferStale) this.#offer();
    return this.#hidden;
  }

  /** A stage of the tool pipeline. An active tool may know the way to one that the model was not offered. */
  readonly explainUnoffered: ToolStage = async (call, next) => {
    const { name } = call.toolCall;
    if (call.parentToolCallId || call.tools.some((tool) => tool.name === name)) return next(call);
    const explanation = this.active()
      .map((tool) => tool.directCallError?.(name, this.loadout()))
      .find(Boolean);
    return explanation ? refuse(call, explanation) : next(call);
  };

  /** A tool replaces an earlier one of its name, but never the host's with an extension's. A forbidden one is left out. */
  register(definitions: readonly SessionTool[], registration: Registration = {}): void {
    for (const definition of definitions) this.#add(definition, registration);
    this.#offer();
  }

  /** Extensions add tools one by one, and may add thousands, so the agent gets its new list once, before it next runs. */
  registerFromExtension(definition: SessionTool, sourceInfo: SourceInfo): void {
    this.#add(definition, { origin: "extension", sourceInfo });
    if (this.#isOfferStale) return;
    this.#isOfferStale = true;
    // If a host's `prepareLoadout` throws here, it throws again when the next prompt reads `hidden`.
    queueMicrotask(() => this.#isOfferStale && orElse(() => this.#offer(), undefined));
  }

  /** Removes the tools that these choices forbid, for good, and turns on the rest of those that they list. */
  narrow(choices: Pick<ToolChoices, "tools" | "excludeTools">): void {
    const selection = new ToolSelection(choices);
    this.#narrowing = { selection, isList: !!choices.tools };
    for (const name of this.#seen) if (!selection.allows(name)) this.#withheld.add(name);
    for (const [name, { definition }] of this.#registered) {
      if (this.#withheld.has(name)) this.#registered.delete(name);
      else if (choices.tools && selection.startsActive(definition, false, [])) this.#active.add(name);
    }
    this.#offer();
  }

  /** Whether the choices let a tool of this name run. */
  allows(name: string): boolean {
    if (name === "powershell" && this.#selection.excludesShells()) return false;
    return this.#selection.allows(name) && (this.#narrowing?.selection.allows(name) ?? true);
  }

  unregister(names: readonly string[]): void {
    for (const name of names) this.#registered.delete(name);
    this.#offer();
  }

  /** Brings back the built-in tools that they replaced. */
  removeExtensionTools(): void {
    for (const [name, { origin, replaced }] of this.#registered) {
      if (origin !== "extension") continue;
      if (replaced) this.#registered.set(name, replaced.builtIn);
      else this.#registered.delete(name);
      if (!replaced?.wasActive) this.#active.delete(name);
    }
    this.#offer();
  }

  describe(): ToolInfo[] {
    return [...this.#registered.values()].map(({ definition, sourceInfo }) => {
      const { name, description, parameters, outputSchema, promptGuidelines, namespace, annotations, reachesTools } =
        definition;
      const traits = { exposure: exposureOf(definition), namespace, annotations, reachesTools };
      return { name, description, parameters, outputSchema, promptGuidelines, ...traits, sourceInfo };
    });
  }

  /** `awaited` are the starts of the names of tools that are still to come. */
  assertChoicesMatch(awaited: readonly string[] = []): void {
    this.#selection.assertAllMatch([...this.#seen], this.#core.settings.written, awaited);
  }

  /** False for a tool or a command that only reads, and for the built-in file tools, whose writes are known one by one. */
  mayChangeAnyFile(name: string, args?: unknown): boolean {
    const { origin, definition } = this.#registered.get(name) ?? {};
    if (origin !== "builtin") return !definition?.annotations?.readOnlyHint;
    const { shellPath, shellCommandPrefix } = this.#core.settings.current;
    const isPlainBash = name === "bash" && !shellPath && !shellCommandPrefix;
    return SHELL_TOOLS.includes(name) && !(isPlainBash && onlyReads((args as BashToolInput | undefined)?.command));
  }

  /** Also those that are forbidden, or gone. */
  namesSeen(): string[] {
    return [...this.#seen];
  }

  all(): SessionTool[] {
    return [...this.#registered.values()].map(({ definition }) => definition);
  }

  /** In the order of registration, which keeps requests the same from run to run. */
  active(): SessionTool[] {
    return this.all().filter((definition) => this.#isActive(definition));
  }

  setActive(names: readonly string[]): void {
    this.#active = new Set(names);
    this.#offer();
  }

  loadout(): ToolLoadout {
    const tools = (keep: (definition: SessionTool) => boolean): AnyAgentTool[] =>
      [...this.#registered.values()].filter(({ definition }) => keep(definition)).map(({ tool }) => tool);
    const find = (name: string): SessionTool | undefined => this.#registered.get(name)?.definition;
    return {
      registered: tools(() => true),
      declared: tools((tool) => this.#isActive(tool)),
      callable: tools((tool) =>
        exposureOf(tool) === "direct" ? this.#isActive(tool) : ["codemode", "deferred"].includes(exposureOf(tool)),
      ),
      getExposure: (name) => exposureOf(find(name) ?? { exposure: "hidden" }),
      getNamespace: (name) => find(name)?.namespace,
      getPromptGuidelines: (name) => find(name)?.promptGuidelines ?? [],
    };
  }

  #add(definition: SessionTool, { origin = "sdk", sourceInfo, insist = false }: Registration): void {
    assertDeclarable(definition);
    const { name } = definition;
    const earlier = this.#registered.get(name);
    this.#seen.add(name);
    const isForbidden = insist ? this.#selection.excludes(name) || this.#withheld.has(name) : !this.allows(name);
    if (isForbidden || (origin === "extension" && earlier?.origin === "sdk")) return;

    const overrides = origin === "extension" && earlier?.origin === "builtin";
    const replaced = overrides ? { builtIn: earlier, wasActive: this.#active.has(name) } : earlier?.replaced;
    const isNew = !earlier || overrides || earlier.definition.exposure === "hidden";
    const { defaultTools } = this.#core.settings.current;
    const selection = this.#narrowing?.isList ? this.#narrowing.selection : this.#selection;
    if (insist || (isNew && selection.startsActive(definition, origin === "builtin", defaultTools)))
      this.#active.add(name);

    const path = origin === "sdk" ? `<sdk:${name}>` : `builtin:${name}`;
    sourceInfo ??= createSyntheticSourceInfo(path, { source: origin });
    // Whatever replaces `bash`, `edit` or `write` changes files too.
    const tool = { ...this.#wrap(definition, origin), exclusive: definition.exclusive ?? earlier?.tool.exclusive };
    this.#registered.set(name, { definition, origin, sourceInfo, tool, replaced });
  }

  #isActive({ name, exposure }: SessionTool): boolean {
    return this.#active.has(name) && exposure !== "hidden";
  }

  #wrap(definition: SessionTool, origin: Registered["origin"]): AnyAgentTool {
    const tool = toAgentTool(definition, this.#getContext);
    if (origin === "builtin") return tool;
    const { env } = this.#core;
    return {
      ...tool,
      execute: async (id, params, signal, onUpdate) =>
        definition.execute(id, params, signal, onUpdate, await env.toolContext(id, signal)),
    };
  }

  #offer(): void {
    const loadout = this.loadout();
    const changes = this.active().flatMap((tool) => tool.prepareLoadout?.(loadout) ?? []);
    const descriptions = new Map(changes.flatMap((change) => Object.entries(change.descriptions ?? {})));
    this.#hidden = changes.flatMap((change) => change.hiddenDeclarations ?? []);
    this.#isOfferStale = false;
    const hidden = new Set(this.#hidden);
    this.#core.agent.state.tools = loadout.declared
      .filter(({ name }) => !hidden.has(name))
      .map((tool) => ({ ...tool, description: descriptions.get(tool.name) ?? tool.description }));
  }
}

function exposureOf({ exposure = "direct" }: Pick<SessionTool, "exposure">): ToolExposure {
  return exposure;
}

/** A declaration that providers refuse would fail every request of the session. */
export function assertDeclarable({ name, parameters, execute }: SessionTool): void {
  if (!/^[\w-]{1,64}$/.test(name ?? ""))
    throw new UsageError(`The tool name "${name}" must be 1 to 64 letters, digits, _ or -.`);
  if (!isRecord(parameters)) throw new UsageError(`The tool "${name}" needs "parameters": a JSON Schema of an object.`);
  if (typeof execute !== "function") throw new UsageError(`The tool "${name}" needs an "execute" function.`);
}
