import { ProjectTrustStore } from "../../../config/trust.ts";
import { ProcessTerminal } from "../../../tui/screen/terminal.ts";
import { TUI } from "../../../tui/tui.ts";
import type { App } from "../app.ts";
import { type Choice, Picker } from "./picker.ts";
import { reload } from "./session.ts";
import { ask, type Option, question, shortPath } from "./shared.ts";

interface Decision {
  trusted: boolean;
  remember: boolean;
}

const TITLE = "Trust this project?";
const RISK = "can run programs as you. Trust it only if you trust its authors.";

const OPTIONS: Option<Decision>[] = [
  { value: { trusted: false, remember: false }, label: "No", detail: "go on without them" },
  { value: { trusted: true, remember: false }, label: "This time only" },
  { value: { trusted: true, remember: true }, label: "Trust and remember" },
  { value: { trusted: false, remember: true }, label: "No, and remember" },
];

export async function askProjectTrust(cwd: string, agentDir: string): Promise<boolean> {
  const tui = new TUI(new ProcessTerminal());
  const intro = `${shortPath(cwd)} has its own settings, skills or extensions, which ${RISK}`;
  const picker = new Picker(question(TITLE, intro, OPTIONS), tui.terminal);
  const choice = await new Promise<Choice<Option<Decision>> | undefined>((resolve) => {
    picker.onDone = resolve;
    tui.addChild(picker);
    tui.setFocus(picker);
    tui.start();
  }).finally(() => tui.suspend());
  const { trusted = false, remember = false } = choice?.item.value ?? {};
  if (remember) new ProjectTrustStore(agentDir).set(cwd, trusted);
  return trusted;
}

export async function changeTrust(app: App): Promise<void> {
  const { cwd, agentDir, settingsManager } = app.runtime.services;
  const was = settingsManager.isProjectTrusted();
  const intro = `${shortPath(cwd)} is ${was ? "" : "not "}trusted now. A project's own settings and extensions ${RISK}`;
  const trusted = await ask(app, TITLE, intro, [
    { value: false, label: "Do not trust it" },
    { value: true, label: "Trust it" },
  ]);
  if (trusted === undefined) return;
  new ProjectTrustStore(agentDir).set(cwd, trusted);
  if (trusted !== was) {
    await app.session.abort();
    settingsManager.setProjectTrusted(trusted);
    await reload(app);
  }
  app.notify(`Saved: ${shortPath(cwd)} is ${trusted ? "" : "not "}trusted`);
}
