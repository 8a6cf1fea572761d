import type { Agent } from "../agent/agent.ts";
import type { ModelPipeline } from "../agent/model-stages.ts";
import type { Model } from "../ai/types/model.ts";
import type { SettingsManager } from "../config/settings-manager.ts";
import type { SessionManager } from "../history/session-manager.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";
import type { Sandbox } from "../workspace/sandbox/sandbox.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { AgentSessionEvent } from "./events.ts";
import type { SessionEnvironment } from "./hooks.ts";
import type { Jobs } from "./shell/jobs.ts";
import type { SessionTracing } from "./tracing/types.ts";

/** What the parts of one session share. */
export interface SessionCore {
  cwd: string;
  agent: Agent;
  history: SessionManager;
  settings: SettingsManager;
  models: ModelRuntime;
  /** Where a virtual model sent the latest request of the run in progress. */
  routedTo?: Model;
  /** The retries of the latest summary. */
  summaryRetry?: { cancel(): void };
  /** Whether the session compacts and retries by itself. These start from the settings, which sessions may share. */
  automatic: { compaction: boolean; retry: boolean };
  /** Where the built-in tools, the user's shell and exports work. */
  workspace: Workspace;
  /** The same object as `workspace`, when that is a sandbox. */
  sandbox?: Sandbox;
  jobs: Jobs;
  tracing?: SessionTracing;
  env: SessionEnvironment;
  requestModel: ModelPipeline;
  emit(event: AgentSessionEvent): void;
  /** In a restricted session, rejects a shell command of the caller's that the model could not run either. */
  checkCommand?(command: string, use: "bash" | "verify"): Promise<void>;
  /** In a restricted session, throws for a file of the caller's that a rule keeps the model from writing. */
  checkWrite?(path: string): void;
}

/** For an entry that no other event tells of. */
export function announceEntry({ history, emit }: SessionCore, id: string): void {
  const entry = history.getEntry(id);
  if (entry) emit({ type: "entry_appended", entry });
}
