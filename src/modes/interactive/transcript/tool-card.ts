import type { ToolRenderContext, ToolRenderers } from "../../../extensions/types/tools.ts";
import type { Component } from "../../../tui/component.ts";
import { padToWidth, visibleWidth } from "../../../tui/text/width.ts";
import { theme } from "../../../tui/theme/current.ts";
import { isPending, type ToolItem } from "../../../view/items.ts";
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
  interrupted: { sign: "○", color: "dim", tint: "toolPendingBg" },
} as const;

/** Anything quicker is instant to a reader. */
const NOTABLE_MS = 100;

/** One tool call, from its first streamed argument to its result. */
export class ToolCard implements Part {
  readonly #stage: Stage;
  readonly #state = {};
  readonly #callSlot = new RendererSlot();
  readonly #resultSlot = new RendererSlot();
  readonly #item: ToolItem;
  #startedAt: number | undefined;
  /** Absent when the renderers must be asked again. */
  #renderers: ToolRenderers | undefined;
  #final: { width: number; lines: readonly string[] } | undefined;
  #mayReprint = true;

  constructor(stage: Stage, item: ToolItem) {
    this.#stage = stage;
    this.#item = item;
    this.update();
  }

  get isOpen(): boolean {
    return isPending(this.#item);
  }

  /** Shows the item as it is now, after applying `change` to it. */
  update(change?: Partial<ToolItem>): void {
    if (Object.assign(this.#item, change).status === "running") this.#startedAt ??= performance.now();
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
    const { sign, color, tint } = STATUSES[this.#item.status];
    return panel({ sign: theme.fg(color, sign), tint, margin: marginOf(this.#stage), width }, (room) =>
      withRemark([...this.#callSlot.render(room), ...this.#resultSlot.render(room)], this.#remark(), room),
    );
  }

  #remark(): string {
    if (this.#item.status === "interrupted") return "no result";
    const elapsed =
      this.#item.status === "running" ? performance.now() - (this.#startedAt ?? 0) : (this.#item.durationMs ?? 0);
    return elapsed >= NOTABLE_MS ? duration(elapsed) : "";
  }

  #askRenderers(): ToolRenderers {
    const { name, arguments: args } = this.#item.call;
    const look = lookOf(name);
    const renderers = renderersOf(name, this.#stage);
    this.#renderers = renderers;
    const { renderCall = look.renderCall, renderResult = look.renderResult } = renderers;

    this.#callSlot.fill(
      (last) => renderCall(args, theme, this.#context(last)),
      () => look.renderCall(args, theme, this.#context(undefined)),
    );
    if (this.#item.output) {
      const result = { details: undefined, ...this.#item.output, content: this.#item.output.content ?? [] };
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
      args: this.#item.call.arguments,
      toolCallId: this.#item.call.id,
      invalidate: () => this.#rendererChanged(),
      lastComponent,
      state: this.#state,
      cwd: given?.cwd ?? session?.sessionManager.getCwd() ?? "",
      executionStarted: this.#startedAt !== undefined || this.#item.output !== undefined,
      argsComplete: this.#item.argsComplete,
      isPartial: this.isOpen,
      expanded: toolsExpanded,
      showImages: given?.showImages ?? session?.settingsManager.getShowImages() ?? false,
      isError: this.#item.status === "failed",
      durationMs: this.#item.durationMs,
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
