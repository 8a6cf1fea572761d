import type { PermissionOption } from "@agentclientprotocol/sdk";
import { ProjectTrustStore } from "../../config/trust.ts";
import { createHeadlessUI } from "../../extensions/headless-ui.ts";
import type { TrustAsker } from "../../sdk/services.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import { askWithToolCall } from "./dialogs.ts";
import type { EditorConnection } from "./editor-connection.ts";

const OPTIONS: PermissionOption[] = [
  { optionId: "reject", name: "No", kind: "reject_once" },
  { optionId: "allow", name: "This time only", kind: "allow_once" },
  { optionId: "allow_always", name: "Trust and remember", kind: "allow_always" },
  { optionId: "reject_always", name: "No, and remember", kind: "reject_always" },
];

/** An editor can be asked only within a session. So a session starts untrusted, and its first prompt asks. */
export class DeferredTrust implements TrustAsker {
  readonly #undecided = new Set<string>();

  async context(): ReturnType<TrustAsker["context"]> {
    return { mode: "rpc", hasUI: false, ui: createHeadlessUI({}) };
  }

  async ask(cwd: string): Promise<boolean> {
    this.#undecided.add(cwd);
    return false;
  }

  async askIfUndecided(
    { services, session }: AgentSessionRuntime,
    editor: EditorConnection,
    signal: AbortSignal,
  ): Promise<void> {
    const { cwd, agentDir, settingsManager } = services;
    if (!this.#undecided.has(cwd)) return;
    const message = `${cwd} has its own settings, skills or extensions,\nwhich can run programs as you. Trust it only if you trust its authors.`;
    const chosen = await askWithToolCall(editor, { title: "Trust this project?", message }, OPTIONS, signal);
    if (!chosen) return;
    this.#undecided.delete(cwd);
    const trusted = chosen.kind.startsWith("allow");
    if (chosen.kind.endsWith("always")) new ProjectTrustStore(agentDir).set(cwd, trusted);
    if (!trusted) return;
    settingsManager.setProjectTrusted(true);
    await session.reload();
  }
}
