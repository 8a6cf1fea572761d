import type { CustomEditor } from "../../tui/editor/custom-editor.ts";
import type { AppKeybinding } from "../../tui/keys/default-bindings.ts";
import type { TUI } from "../../tui/tui.ts";
import { COMMANDS } from "./commands/index.ts";
import type { InputSubmitter, SubmitterHost } from "./input-submitter.ts";
import { runShortcut } from "./keybindings.ts";
import type { Panels } from "./panels.ts";

/** What the editor, its keys and the activity line need of the screen. */
export interface EditorHost extends SubmitterHost {
  readonly submitter: InputSubmitter;
  readonly panels: Panels;
  attempt(work: () => unknown): void;
}

const DOUBLE_PRESS_MS = 500;

/** Gives an editor the application's keys. */
export function bindActions(screen: EditorHost, editor: CustomEditor): void {
  for (const [action, run] of Object.entries(actionsOf(screen)))
    editor.onAction(action as AppKeybinding, () => screen.attempt(run));
  editor.onExtensionShortcut ??= (data) => runShortcut(screen, data);
}

function actionsOf(screen: EditorHost): Partial<Record<AppKeybinding, () => unknown>> {
  const command = (name: string) => () => COMMANDS.find((candidate) => candidate.name === name)?.run(screen, "");
  const cycleModel = (direction: "forward" | "backward") => async () => {
    if (!(await screen.session.cycleModel(direction))) screen.notify("There is no other model to change to.");
  };
  const quit = (): void => {
    if (screen.submitter.restoreQueued()) screen.notify("What was queued is back in the editor. Empty it to quit.");
    else screen.quit();
  };
  const isSecondEscape = doublePress();
  const isSecondClear = doublePress();
  return {
    "app.interrupt"() {
      const { session, editor, submitter } = screen;
      if (!session.isIdle) return submitter.abort();
      if (session.isBashRunning) return session.abortBash();
      if (editor.getText().startsWith("!")) return editor.setText("");
      if (!editor.getText() && isSecondEscape()) return command(session.settingsManager.current.doubleEscapeAction)();
      // A prompt may still be on its way through the extensions.
      return session.abort();
    },
    "app.clear": () => (isSecondClear() && !screen.editor.getText() ? quit() : screen.editor.setText("")),
    "app.exit": quit,
    "app.suspend": () => suspend(screen.tui),
    async "app.editor.external"() {
      const { editExternally } = await import("./external-editor.ts");
      const program = screen.session.settingsManager.getExternalEditorCommand();
      screen.editor.setText(await editExternally(screen.tui, program, screen.editor.getText()));
    },
    "app.clipboard.pasteImage": async () =>
      screen.editor.paste(await (await import("./commands/copy.ts")).textToPaste()),
    "app.session.new": command("new"),
    "app.session.tree": command("tree"),
    "app.session.fork": command("fork"),
    "app.session.resume": command("resume"),
    "app.model.select": command("model"),
    "app.model.cycleForward": cycleModel("forward"),
    "app.model.cycleBackward": cycleModel("backward"),
    "app.thinking.cycle": () => screen.session.cycleThinkingLevel() ?? screen.notify("This model does not reason."),
    "app.thinking.toggle"() {
      screen.transcript.thinkingHidden = !screen.transcript.thinkingHidden;
      screen.session.settingsManager.setHideThinkingBlock(screen.transcript.thinkingHidden);
    },
    "app.tools.expand"() {
      screen.transcript.toolsExpanded = !screen.transcript.toolsExpanded;
    },
    "app.message.copy": command("copy"),
    "app.message.followUp"() {
      const text = screen.editor.getText().trim();
      screen.editor.setText("");
      return screen.submitter.submit(text, "followUp");
    },
    "app.message.dequeue": () => screen.submitter.restoreQueued() || screen.notify("Nothing is queued."),
  };
}

function doublePress(): () => boolean {
  let last = -Infinity;
  return () => {
    const isSecond = performance.now() - last < DOUBLE_PRESS_MS;
    last = isSecond ? -Infinity : performance.now();
    return isSecond;
  };
}

function suspend(tui: TUI): void {
  if (process.platform === "win32") throw new Error("Windows cannot suspend a program.");
  tui.suspend();
  // The whole job stops, as for the terminal's own Ctrl+Z. The call returns after `fg`, or at once with no job control.
  process.kill(0, "SIGTSTP");
  tui.start();
}
