import type { ExtensionUIContext, ProjectTrustContext } from "../../extensions/types.ts";
import type { TrustAsker } from "../../sdk/services.ts";
import { TUI } from "../../tui/tui.ts";
import { report } from "../output.ts";
import type { App, PanelHost } from "./app.ts";
import { CapturingTerminal } from "./output-capture.ts";
import { Panels } from "./panels.ts";

/** Asks about a project before anything of it loads: on the application's screen, or before that on one of its own. */
export class TrustQuestions implements TrustAsker {
  app: App | undefined;

  async ask(cwd: string, agentDir: string): Promise<boolean> {
    const { askProjectTrust } = await import("./commands/trust.ts");
    return this.#onScreen((host) => askProjectTrust(host, cwd, agentDir));
  }

  async context(): Promise<Omit<ProjectTrustContext, "cwd">> {
    const dialogs = await import("./dialogs.ts");
    const ui: Pick<ExtensionUIContext, "select" | "confirm" | "input" | "notify"> = {
      select: (...args) => this.#onScreen((host) => dialogs.select(host, ...args)),
      confirm: (...args) => this.#onScreen((host) => dialogs.confirm(host, ...args)),
      input: (...args) => this.#onScreen((host) => dialogs.input(host, ...args)),
      notify: (message, type = "info") => (this.app ? this.app.notify(message, type) : report({ type, message })),
    };
    return { mode: "tui", hasUI: true, ui };
  }

  async #onScreen<T>(ask: (host: PanelHost) => Promise<T>): Promise<T> {
    if (this.app) return ask(this.app);
    const tui: TUI = new TUI(new CapturingTerminal((text) => tui.commit(text.trimEnd().split("\n"))));
    const panels = new Panels(tui);
    tui.addChild(panels);
    tui.start();
    return ask({ tui, show: (factory, options) => panels.show(factory, options) }).finally(() => tui.suspend());
  }
}
