import { ProjectTrustStore } from "../../../config/trust.ts";
import type { App, PanelHost } from "../app.ts";
import { shortPath } from "../short-path.ts";
import { ask, type Option } from "./picker.ts";
import { reload } from "./session.ts";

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

export async function askProjectTrust(host: PanelHost, cwd: string, agentDir: string): Promise<boolean> {
  const intro = `${shortPath(cwd)} has its own settings, skills or extensions, which ${RISK}`;
  const { trusted = false, remember = false } = (await ask(host, TITLE, intro, OPTIONS)) ?? {};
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
