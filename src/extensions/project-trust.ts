import { ProjectTrustStore } from "../config/trust.ts";
import { ensure } from "./checks.ts";
import { Dispatch } from "./dispatch.ts";
import { createHeadlessUI } from "./headless-ui.ts";
import type { Extension, ExtensionError, ProjectTrustContext, ProjectTrustEventResult } from "./types.ts";

interface TrustQuestion {
  cwd: string;
  agentDir: string;
  /** By default there is nobody to ask. */
  context?: Partial<ProjectTrustContext>;
  onError(error: ExtensionError): void;
}

/** Asks the user's own extensions whether to trust a project. The first yes or no stands. */
export async function askProjectTrust(
  extensions: Extension[],
  { cwd, agentDir, context, onError }: TrustQuestion,
): Promise<boolean | undefined> {
  const ctx: ProjectTrustContext = { mode: "print", hasUI: false, ui: createHeadlessUI({}), ...context, cwd };
  const dispatch = new Dispatch(extensions, { context: () => ctx, runSignal: () => undefined, onError });
  let decision: ProjectTrustEventResult | undefined;
  await dispatch.ask("project_trust", () => ({ type: "project_trust", cwd }), {
    take(answer) {
      ensure(
        ["yes", "no", "undecided"].includes(answer?.trusted ?? ""),
        'Return { trusted: "yes", "no" or "undecided" }.',
      );
      if (answer?.trusted !== "undecided") decision = answer;
      return decision !== undefined;
    },
  });
  if (!decision) return undefined;
  if (decision.remember) new ProjectTrustStore(agentDir).set(cwd, decision.trusted === "yes");
  return decision.trusted === "yes";
}
