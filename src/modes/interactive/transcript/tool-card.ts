import type { AgentToolResult } from "../../../agent/tool.ts";
import type { ToolCall } from "../../../ai/types/messages.ts";
import type { ToolRenderContext, ToolRenderers } from "../../../extensions/types/tools.ts";
import type { Component } from "../../../tui/component.ts";
import { padToWidth, visibleWidth } from "../../../tui/text/width.ts";
import { theme } from "../../../tui/theme/current.ts";
import type { Part } from "./printer.ts";
import { RendererSlot } from "./renderer-slot.ts";
import { keybindingHints, marginOf, type Stage } from "./stage.ts";
import { duration, panel } from "./text.ts";
import { lookOf, renderersOf } from "./tool-renderers/index.ts";

const STATUSES = {
  waiting: { sign: "○", color: "dim", tint: "toolPendingBg" },
  running: { sign: "●", color: "accent", tint: "toolPendingBg" },
  done: { sign: "✓", color: "success", tint: "toolSuccessBg" },
  failed: { sign: "✗", color: "error", tint: "toolErrorBg" },
  dropped: { sign: "○", color: "dim", tint: "toolPendingBg" },
} as const;

/** Anything quicker is instant to a reader. */
const NOTABLE_MS = 100;

/** One tool call, from its first streamed argument to its result. */
export class ToolCard implements Part {
  readonly #stage: Stage;
  readonly #state = {};
  readonly #callSlot = new RendererSlot();
  readonly #resultSlot = new RendererSlot();
  #call: ToolCall;
  #status: keyof typeof STATUSES = "waiting";
  #argsComplete = false;
  #result: AgentToolResult<unknown> | undefined;
  #startedAt: number | undefined;
  #durationMs: number | undefined;
  /** Absent when the renderers must be asked again. */
  #renderers: ToolRenderers | undefined;
  #final: { width: number; lines: readonly string[] } | undefined;
  #mayReprint = true;

  constructor(stage: Stage, call: ToolCall) {
    this.#stage = stage;
    this.#call = call;
  }

  get id(): string {
    return this.#call.id;
  }

  get isOpen(): boolean {
    return this.#status === "waiting" || this.#status === "running";
  }

  setCall(call: ToolCall): void {
    this.#call = call;
    this.invalidate();
  }

  completeArguments(): void {
    this.#argsComplete = true;
    this.invalidate();
  }

  start(): void {
    this.#status = "running";
    this.#startedAt = performance.now();
    this.invalidate();
  }

  progress(result: AgentToolResult<unknown>): void {
    this.#result = result;
    this.invalidate();
  }

  finish(result: AgentToolResult<unknown>, isError: boolean, durationMs: number | undefined): void {
    this.#status = isError ? "failed" : "done";
    this.#durationMs = durationMs;
    this.progress(result);
  }

  /** Closes a call whose result will never come. */
  drop(): void {
    if (this.isOpen) this.#status = "dropped";
    this.invalidate();
  }

  invalidate(): void {
    this.#renderers = undefined;
  }

  render(width: number): readonly string[] {
    // A finished call may wait for many frames behind a slower one.
    if (this.#renderers && this.#final?.width === width) return this.#final.lines;
    const lines = this.#draw(width);
    if (!this.isOpen) this.#final = { width, lines };
    return lines;
  }

  #draw(width: number): string[] {
    const { renderShell } = this.#renderers ?? this.#askRenderers();
    if (renderShell === "self") {
      const lines = [...this.#callSlot.render(width), ...this.#resultSlot.render(width)];
      return lines.length > 0 ? ["", ...lines] : [];
    }
    const { sign, color, tint } = STATUSES[this.#status];
    return panel({ sign: theme.fg(color, sign), tint, margin: marginOf(this.#stage), width }, (room) =>
      withRemark([...this.#callSlot.render(room), ...this.#resultSlot.render(room)], this.#remark(), room),
    );
  }

  #remark(): string {
    if (this.#status === "dropped") return "no result";
    const elapsed = this.#status === "running" ? performance.now() - (this.#startedAt ?? 0) : (this.#durationMs ?? 0);
    return elapsed >= NOTABLE_MS ? duration(elapsed) : "";
  }

  #askRenderers(): ToolRenderers {
    const { name, arguments: args } = this.#call;
    const look = lookOf(name);
    const renderers = renderersOf(name, this.#stage);
    this.#renderers = renderers;
    const { renderCall = look.renderCall, renderResult = look.renderResult } = renderers;

    this.#callSlot.fill(
      (last) => renderCall(args, theme, this.#context(last)),
      () => look.renderCall(args, theme, this.#context(undefined)),
    );
    if (this.#result) {
      const result = { ...this.#result, content: this.#result.content ?? [] };
      const options = { expanded: this.#stage.toolsExpanded, isPartial: this.isOpen };
      this.#resultSlot.fill(
        (last) => renderResult(result, options, theme, this.#context(last)),
        () => look.renderResult(result, options, theme, this.#context(undefined)),
      );
    }
    return renderers;
  }

  #context(lastComponent: Component | undefined): ToolRenderContext {
    const { session, given, toolsExpanded } = this.#stage;
    return {
      ...keybindingHints,
      args: this.#call.arguments,
      toolCallId: this.id,
      invalidate: () => this.#rendererChanged(),
      lastComponent,
      state: this.#state,
      cwd: given?.cwd ?? session?.sessionManager.getCwd() ?? "",
      executionStarted: this.#startedAt !== undefined || this.#result !== undefined,
      argsComplete: this.#argsComplete,
      isPartial: this.isOpen,
      expanded: toolsExpanded,
      showImages: given?.showImages ?? session?.settingsManager.getShowImages() ?? false,
      isError: this.#status === "failed",
      durationMs: this.#durationMs,
      outputPad: marginOf(this.#stage),
    };
  }

  /** A printed card changes only with the whole screen, so a renderer that finishes late gets one reprint. */
  #rendererChanged(): void {
    this.invalidate();
    this.#stage.requestRender();
    const printed = this.#final;
    if (!printed || !this.#mayReprint) return;
    this.#mayReprint = false;
    queueMicrotask(() => {
      const lines = this.render(printed.width);
      if (lines.join("\n") !== printed.lines.join("\n")) this.#stage.reprintRecent(lines.length - printed.lines.length);
    });
  }
}

/** At the right of the first line, or of a line of its own where that is full. */
function withRemark(lines: string[], remark: string, width: number): string[] {
  if (!remark || lines.length === 0) return lines;
  const room = width - remark.length;
  const first = lines[0]?.trimEnd() ?? "";
  const ending = (line: string): string => padToWidth(line, room) + theme.fg("dim", remark);
  return visibleWidth(first) < room ? lines.with(0, ending(first)) : [...lines, ending("")];
}
