import { isDeepStrictEqual } from "node:util";
import type { PermissionOption } from "@agentclientprotocol/sdk";
import { uuidv7 } from "../../base/ids.ts";
import { ProjectTrustStore } from "../../config/trust.ts";
import { createHeadlessUI } from "../../extensions/headless-ui.ts";
import type { ExtensionDialog } from "../../extensions/types.ts";
import type { TrustAsker } from "../../sdk/services.ts";
import type { AgentSessionRuntime } from "../../sdk/session-runtime.ts";
import type { ApprovalAnswer } from "../../session/permissions/types.ts";
import type { EditorConnection } from "./editor-connection.ts";
import { type Call, describeCall, fencedContent } from "./tool-calls.ts";

const YES_OR_NO: PermissionOption[] = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "reject", name: "Reject", kind: "reject_once" },
];
const APPROVAL_OPTIONS = YES_OR_NO.toSpliced(1, 0, {
  optionId: "allow-session",
  name: "Allow for this session",
  kind: "allow_always",
});

/** Shows a dialog to the user. `running` holds the tool calls that it may be about. */
export async function showDialog(
  editor: EditorConnection,
  dialog: ExtensionDialog,
  running: Call[],
  signal: AbortSignal,
): Promise<string | boolean | ApprovalAnswer | undefined> {
  const { title } = dialog;
  if (dialog.method === "confirm") {
    const { approval } = dialog;
    if (!approval) return (await askWithToolCall(editor, dialog, YES_OR_NO, signal))?.optionId === "allow";
    // An extension may have changed the arguments: the user must not approve one call while looking at another.
    const call = running.find(({ id, args }) => id === approval.toolCallId && isDeepStrictEqual(args, approval.args));
    const chosen = call
      ? await approve(editor, call, signal)
      : (await askWithToolCall(editor, dialog, APPROVAL_OPTIONS, signal))?.optionId;
    return { confirmed: isYes(chosen), scope: chosen === "allow-session" ? "session" : "once" };
  }
  if (dialog.method === "select") {
    if (editor.hasForms) return editor.requestForm(title, { enum: dialog.options }, signal);
    const options = dialog.options.map(
      (name, at): PermissionOption => ({ optionId: `${at}`, name, kind: "allow_once" }),
    );
    const chosen = await askWithToolCall(
      editor,
      dialog,
      [...options, { optionId: "cancel", name: "Cancel", kind: "reject_once" }],
      signal,
    );
    return chosen && dialog.options[Number(chosen.optionId)];
  }
  const field = dialog.method === "input" ? { description: dialog.placeholder } : { default: dialog.prefill };
  if (editor.hasForms) return editor.requestForm(title, field, signal);
  editor.notice("warning", `This editor cannot ask for text, so "${title}" was cancelled.`);
  return undefined;
}

/** A permission request is always about a tool call, so a question that is about none gets a placeholder call. */
export async function askWithToolCall(
  editor: EditorConnection,
  { title, message }: { title: string; message?: string },
  options: PermissionOption[],
  signal: AbortSignal,
): Promise<PermissionOption | undefined> {
  const card = { toolCallId: uuidv7(), title, status: "pending" as const, content: fencedContent(message ?? "") };
  editor.update({ sessionUpdate: "tool_call", ...card });
  const id = await editor.requestPermission(card, options, signal);
  const chosen = options.find(({ optionId }) => optionId === id);
  const status = chosen?.kind.startsWith("allow") ? "completed" : "failed";
  editor.update({ sessionUpdate: "tool_call_update", toolCallId: card.toolCallId, status });
  return chosen;
}

async function approve(editor: EditorConnection, call: Call, signal: AbortSignal): Promise<string | undefined> {
  const chosen = await editor.requestPermission({ ...describeCall(call), status: "pending" }, APPROVAL_OPTIONS, signal);
  if (isYes(chosen)) editor.update({ sessionUpdate: "tool_call_update", toolCallId: call.id, status: "in_progress" });
  return chosen;
}

function isYes(optionId: string | undefined): boolean {
  return optionId === "allow" || optionId === "allow-session";
}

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
