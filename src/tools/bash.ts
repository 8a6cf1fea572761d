import type { AgentTool, AgentToolParams, AgentToolResult } from "../agent/tool.ts";
import { PinionError } from "../base/errors.ts";
import { type BuiltInTool, textResult, toAgentTool } from "./definition.ts";
import type { BashToolOptions, ShellOutcome } from "./run-shell.ts";
import type { ShellOutput } from "./shell-output.ts";
import { type TruncationResult, withNotes } from "./truncate.ts";

export type { BashToolOptions };

const UPDATE_INTERVAL_MS = 100;

const parameters = {
  type: "object",
  properties: {
    command: { type: "string" },
    timeout: { type: "number", description: "In seconds; none by default" },
  },
  required: ["command"],
} as const;

const outputSchema = {
  type: "object",
  properties: {
    output: { type: "string" },
    truncated: { type: "boolean" },
    full_output_path: { type: "string" },
    full_output_error: { type: "string" },
    exit_code: { type: "number" },
    wall_time_seconds: { type: "number" },
  },
  required: ["output", "truncated", "exit_code", "wall_time_seconds"],
} as const;

export type BashToolInput = AgentToolParams<typeof parameters>;
export type BashToolOutput = AgentToolParams<typeof outputSchema>;

export interface BashToolDetails {
  truncation?: TruncationResult;
  fullOutputPath?: string;
  fullOutputError?: string;
}

export function createBashToolDefinition(
  cwd: string,
  options: BashToolOptions = {},
): BuiltInTool<typeof parameters, BashToolDetails | undefined> {
  return {
    name: "bash",
    label: "bash",
    exclusive: true,
    unknownArguments: "refuse",
    description:
      "Run a command in a new bash shell in the working directory, with stdin closed. Returns stdout and stderr: " +
      "the last 2000 lines or 50 KB, with the rest saved to a file.",
    promptSnippet: "Run a shell command",
    parameters,
    outputSchema,
    async execute(_id, { command, timeout }, signal, onUpdate, ctx) {
      const { execute } = await import("./run-shell.ts");
      const started = Date.now();
      const updates = throttle((output: ShellOutput) => {
        const page = output.page();
        onUpdate?.(textResult(page.content, detailsOf(output, page)));
      });
      const onText = (_text: string, output: ShellOutput): void => updates.offer(output);
      const call = { signal, timeout, ctx, onText };
      const outcome = await execute(command, ctx?.cwd || cwd, options, call).finally(updates.stop);
      return resultOf(outcome, timeout, Math.round((Date.now() - started) / 100) / 10);
    },
  };
}

export function createBashTool(
  cwd: string,
  options?: BashToolOptions,
): AgentTool<typeof parameters, BashToolDetails | undefined> {
  return toAgentTool(createBashToolDefinition(cwd, options));
}

/** Delivers the first value at once, and then the latest at intervals. */
function throttle<T>(deliver: (value: T) => void): { offer(value: T): void; stop(): void } {
  let timer: NodeJS.Timeout | undefined;
  let waiting: T | undefined;
  const flush = (): void => {
    const value = waiting;
    waiting = undefined;
    timer = value === undefined ? undefined : setTimeout(flush, UPDATE_INTERVAL_MS);
    if (value !== undefined) deliver(value);
  };
  return {
    offer(value) {
      waiting = value;
      if (!timer) flush();
    },
    stop: () => clearTimeout(timer),
  };
}

function resultOf(
  { output, exitCode, stoppedBy }: ShellOutcome,
  timeout: number | undefined,
  seconds: number,
): AgentToolResult<BashToolDetails | undefined> {
  const page = output.page();
  const text = withNotes(page.content, [
    page.truncated && cutNote(output, page),
    output.garbled && "The output is not valid UTF-8: \ufffd stands for other bytes. Convert it with iconv.",
  ]);
  const ending = (status: string): string => (text ? `${text}\n\n${status}` : status);
  if (stoppedBy === "timeout") throw new PinionError(ending(`Command timed out after ${timeout} seconds`));
  if (stoppedBy === "abort") throw new PinionError(ending("Command aborted"));
  if (exitCode === undefined) throw new PinionError(ending("Command ended without an exit code"));

  const excerpt = output.excerpt();
  const structuredContent: BashToolOutput = {
    ...excerpt,
    ...(excerpt.truncated && output.fullOutputPath && { full_output_path: output.fullOutputPath }),
    ...(excerpt.truncated && output.fullOutputError && { full_output_error: output.fullOutputError }),
    exit_code: exitCode,
    wall_time_seconds: seconds,
  };
  const details = detailsOf(output, page);
  if (exitCode === 0) return { ...textResult(text || "(no output)", details), structuredContent };
  return { ...textResult(ending(`Command exited with code ${exitCode}`), details), structuredContent, isError: true };
}

function detailsOf(output: ShellOutput, truncation: TruncationResult): BashToolDetails | undefined {
  const { fullOutputPath, fullOutputError } = output;
  return truncation.truncated ? { truncation, fullOutputPath, fullOutputError } : undefined;
}

function cutNote({ fullOutputPath, fullOutputError }: ShellOutput, page: TruncationResult): string {
  const { totalLines, outputLines, lastLinePartial } = page;
  const shown = lastLinePartial
    ? `Showing the end of line ${totalLines}.`
    : `Showing lines ${totalLines - outputLines + 1}-${totalLines} of ${totalLines}.`;
  if (!fullOutputError) return `${shown} Full output: ${fullOutputPath}`;
  return `${shown} The full output is lost (${fullOutputError}).${fullOutputPath ? ` Its start: ${fullOutputPath}` : ""}`;
}
