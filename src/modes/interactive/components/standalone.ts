import { Container } from "../../../tui/component.ts";
import type { TUI } from "../../../tui/tui.ts";
import type { Given, Stage } from "../transcript/stage.ts";

type OwnStage = { -readonly [Key in keyof Stage]: Stage[Key] } & { given: Given };

/** Parts of the transcript on a stage of their own, for an extension to put where it likes. */
export class Standalone extends Container {
  protected readonly stage: OwnStage;

  constructor(given: Given, tui?: TUI) {
    super();
    const requestRender = (): void => tui?.requestRender();
    this.stage = {
      session: undefined,
      given,
      toolsExpanded: false,
      thinkingHidden: false,
      hiddenThinkingLabel: undefined,
      requestRender,
      requestReprint: requestRender,
      reprintRecent: requestRender,
    };
  }

  setExpanded(expanded: boolean): void {
    this.stage.toolsExpanded = expanded;
    this.invalidate();
  }

  setOutputPad(padding: number): void {
    this.stage.given.margin = padding;
    this.invalidate();
  }
}
