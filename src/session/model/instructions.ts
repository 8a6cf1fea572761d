import type { AgentMessage } from "../../agent/messages.ts";
import { getCurrentSystemMessage, getToolStateChanges } from "../../ai/transcript.ts";
import { type SystemMessage, type ToolCall, toolCallsOf } from "../../ai/types/messages.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { isRecord } from "../../base/json/json.ts";
import { SHELL_TOOLS } from "../../base/shell-tools.ts";
import { isWithin, selfAndAncestors } from "../../config/paths.ts";
import type { CustomMessage } from "../../history/messages.ts";
import { describeEnvironment } from "../../resources/environment.ts";
import { type InstructionFile, readText } from "../../resources/instruction-file.ts";
import type { Skill } from "../../resources/skills.ts";
import {
  type BuildSystemPromptOptions,
  buildSystemPromptSections,
  quoteInstructions,
  sectionBody,
} from "../../resources/system-prompt.ts";
import { pathsNamedBy } from "../../tools/named-paths.ts";
import { DEFAULT_MAX_BYTES } from "../../tools/truncate.ts";
import type { SessionCore } from "../core.ts";
import type { PermissionGuard } from "../permissions/guard.ts";
import { nestedCallsOf } from "../tools/nested-calls.ts";
import type { ToolSet } from "../tools/tool-set.ts";

type Unfilled = "customPrompt" | "forceSystemPrompt" | "model" | "environment";
export type NormalizedBuildSystemPromptOptions = Pick<BuildSystemPromptOptions, Unfilled> &
  Required<Omit<BuildSystemPromptOptions, Unfilled>>;

/** Where a session's instructions come from. */
export interface InstructionSource {
  getAgentsFiles(): { agentsFiles: InstructionFile[] };
  /** The context files of a folder below the working one, asked for when the model works there. */
  getSubfolderAgentsFiles?(folder: string, diagnostics: Diagnostic[]): InstructionFile[] | Promise<InstructionFile[]>;
  getSkills(): { skills: Skill[] };
  getSystemPrompt(): string | undefined;
  getAppendSystemPrompt(): string[];
}

/** The system prompt, and the message that brings the conversation up to date with it. */
export class Instructions {
  readonly #core: SessionCore;
  readonly #source: InstructionSource;
  readonly #tools: ToolSet;
  readonly #guard: PermissionGuard;
  readonly #reread = new WeakMap<InstructionFile, string | undefined>();
  #firstEnvironment: string | undefined;
  /** The host's text for this session alone. It follows all that is appended to the prompt. */
  added: string | undefined;
  /** What extensions have made of the options, for the run in progress. */
  forRun: BuildSystemPromptOptions | undefined;

  constructor(
    core: SessionCore,
    source: InstructionSource,
    tools: ToolSet,
    guard: PermissionGuard,
    environment?: string,
  ) {
    this.#core = core;
    this.#source = source;
    this.#tools = tools;
    this.#guard = guard;
    this.#firstEnvironment = environment;
  }

  options(): BuildSystemPromptOptions {
    const tools = this.#tools.active();
    const { id, name, provider } = this.#core.agent.state.model;
    const { sandbox } = this.#core;
    const customPrompt = this.#source.getSystemPrompt();
    return {
      cwd: this.#core.cwd,
      model: { id, name, provider },
      customPrompt,
      // A host that writes the prompt decides what is in it, and a model without tools has no use for the files.
      environment: customPrompt || tools.length === 0 ? undefined : this.#environment(),
      ...(sandbox && tools.length > 0 && { sections: { sandbox: sandbox.description } }),
      appendSystemPrompt: this.#source
        .getAppendSystemPrompt()
        .concat(this.added || [])
        .join("\n\n"),
      contextFiles: this.#source.getAgentsFiles().agentsFiles.flatMap((file) => this.#confined(file)),
      skills: this.#source.getSkills().skills,
      hiddenTools: [...this.#tools.hidden],
      selectedTools: tools.map(({ name }) => name),
      toolSnippets: Object.fromEntries(
        tools.flatMap(({ name, promptSnippet }) => (promptSnippet ? [[name, promptSnippet]] : [])),
      ),
      toolGuidelines: Object.fromEntries(tools.map(({ name, promptGuidelines = [] }) => [name, promptGuidelines])),
    };
  }

  /** A copy for an extension to edit, with every collection present. */
  editableOptions(options: BuildSystemPromptOptions = this.options()): NormalizedBuildSystemPromptOptions {
    const lists = { selectedTools: [], hiddenTools: [], promptGuidelines: [], contextFiles: [], skills: [] };
    const tables = { toolSnippets: {}, toolGuidelines: {}, sections: {} };
    return structuredClone({ ...lists, ...tables, appendSystemPrompt: "", ...options });
  }

  /** The options in force. The tools may change during a run, and their part of the prompt follows them. */
  current(): BuildSystemPromptOptions {
    const base = this.options();
    if (!this.forRun) return base;
    return {
      ...this.forRun,
      selectedTools: base.selectedTools,
      hiddenTools: base.hiddenTools,
      toolSnippets: { ...base.toolSnippets, ...this.forRun.toolSnippets },
      toolGuidelines: { ...base.toolGuidelines, ...this.forRun.toolGuidelines },
    };
  }

  /** What the model has yet to be told before its next request. */
  async update(): Promise<AgentMessage[]> {
    const { agent, cwd } = this.#core;
    const context = await subfolderContext(agent.state.messages, cwd, (folder) => this.#contextOf(folder));
    return [...this.#promptChanges(), ...context];
  }

  /** What changed in the prompt or the tools since the model was last told: one message, or none. */
  #promptChanges(): SystemMessage[] {
    const { messages, tools } = this.#core.agent.state;
    const { sections: told = {}, toolsAdded: declared = [] } = getCurrentSystemMessage(messages) ?? {};
    const wanted = buildSystemPromptSections(this.current());
    const changed = Object.keys({ ...wanted, ...told }).filter(
      (name) => (wanted[name] ?? null) !== (told[name] ?? null),
    );
    const { toolsAdded, toolsRemoved } = getToolStateChanges(declared, tools);
    if (changed.length + toolsAdded.length + toolsRemoved.length === 0) return [];
    const sections = Object.fromEntries(changed.map((name) => [name, wanted[name] ?? null]));
    const toolChanges = {
      ...(toolsAdded.length > 0 && { toolsAdded }),
      ...(toolsRemoved.length > 0 && { toolsRemoved }),
    };
    return [{ role: "system", content: "", sections, ...toolChanges, timestamp: Date.now() }];
  }

  /** A conversation keeps the description that it began with, or its lack of one: a change would void the provider's cache. */
  #environment(): string | undefined {
    const { agent, cwd } = this.#core;
    const told = getCurrentSystemMessage(agent.state.messages)?.sections;
    if (told && sectionBody(told.cwd) === cwd) return sectionBody(told.environment);
    this.#firstEnvironment ??= describeEnvironment(cwd, (path) => this.#isDenied(path));
    return this.#firstEnvironment;
  }

  async #contextOf(folder: string): ReturnType<LoadFolderContext> {
    const diagnostics: Diagnostic[] = [];
    const found = (await this.#source.getSubfolderAgentsFiles?.(folder, diagnostics)) ?? [];
    const files = found.flatMap((file) => this.#confined(file));
    return { files, warnings: diagnostics.map(({ message }) => message) };
  }

  #isDenied(path: string): boolean {
    return this.#guard.policy?.deniesReading(path) ?? false;
  }

  /** A sandbox can make its own AGENTS.md a link to a secret, so its files and their imports are read again, from inside. */
  #confined(file: InstructionFile): InstructionFile[] {
    if ([file.path, file.importedBy].some((path) => path && this.#isDenied(path))) return [];
    const { sandbox, cwd } = this.#core;
    const isInWorkspace = [file.path, file.importedBy].some((path) => path && isWithin(path, cwd));
    if (!sandbox || !isInWorkspace) return [file];
    if (!this.#reread.has(file)) this.#reread.set(file, sandbox.readWithin(file.path, readText));
    const content = this.#reread.get(file);
    return content === undefined ? [] : [{ ...file, content }];
  }
}

const CUSTOM_TYPE = "pinion-subfolder-context";

/** A folder's context file after its imports, and what was left out. */
type LoadFolderContext = (folder: string) => Promise<{ files: InstructionFile[]; warnings: string[] }>;

/**
 * A message for each subfolder with a context file that the latest tool calls worked in. The conversation is the only
 * record of what was told, so a resumed session repeats nothing, and what a compaction removed is told again.
 */
async function subfolderContext(
  messages: AgentMessage[],
  cwd: string,
  load: LoadFolderContext,
): Promise<CustomMessage[]> {
  const folders = new Set(
    latestCalls(messages)
      .flatMap((call) => pathsNamedBy(call, cwd))
      .flatMap((path) => selfAndAncestors(path).reverse())
      .filter((folder) => folder !== cwd && isWithin(folder, cwd)),
  );
  const untold = [...folders].filter((folder) => !messages.some((message) => isAbout(message, folder)));
  const loaded = await Promise.all(untold.map(async (folder) => ({ folder, ...(await load(folder)) })));
  return loaded.flatMap(({ folder, files, warnings }) => {
    if (files.length + warnings.length === 0) return [];
    const content = [describe(files), ...warnings].filter(Boolean).join("\n\n");
    const details = { folder };
    return { role: "custom", customType: CUSTOM_TYPE, content, display: false, details, timestamp: Date.now() };
  });
}

/** The calls whose results end the conversation. A file tool that failed did no work; a command that failed did. */
function latestCalls(messages: AgentMessage[]): Pick<ToolCall, "name" | "arguments">[] {
  const at = messages.findLastIndex(({ role }) => role === "assistant");
  const reply = messages[at];
  if (reply?.role !== "assistant") return [];
  const results = messages.slice(at + 1).filter((each) => each.role === "toolResult");
  const worked = new Set(
    results.flatMap((each) => (!each.isError || SHELL_TOOLS.includes(each.toolName) ? each.toolCallId : [])),
  );
  return [...toolCallsOf(reply).filter(({ id }) => worked.has(id)), ...results.flatMap(nestedCallsOf)];
}

function isAbout(message: AgentMessage, folder: string): boolean {
  if (message.role !== "custom" || message.customType !== CUSTOM_TYPE) return false;
  return isRecord(message.details) && message.details.folder === folder;
}

function describe(files: InstructionFile[]): string {
  if (files.length === 0) return "";
  const quoted = files.map(quoteInstructions).join("\n\n");
  const fits = Buffer.byteLength(quoted) <= DEFAULT_MAX_BYTES;
  const body = fits ? quoted : `Read them first: ${files.map(({ path }) => JSON.stringify(path)).join(", ")}`;
  return `A folder that you are working in has its own instructions. Follow them for the files in it, and go on with the task.\n\n${body}`;
}
