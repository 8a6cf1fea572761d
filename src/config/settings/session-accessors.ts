import { ModelAccessors } from "./model-accessors.ts";
import type { CurrentSettings } from "./table.ts";

type QueueMode = CurrentSettings["steeringMode"];
type ModelName = { provider: string; id: string };

/** Pi's getters and setters for the conversation and its tools. */
export class SessionAccessors extends ModelAccessors {
  getSessionDir(): string | undefined {
    return this.current.sessionDir;
  }
  getSteeringMode(): QueueMode {
    return this.current.steeringMode;
  }
  setSteeringMode(steeringMode: QueueMode): void {
    this.save({ steeringMode });
  }
  getFollowUpMode(): QueueMode {
    return this.current.followUpMode;
  }
  setFollowUpMode(followUpMode: QueueMode): void {
    this.save({ followUpMode });
  }
  getCompactionEnabled(): boolean {
    return this.current.compaction.enabled;
  }
  setCompactionEnabled(enabled: boolean): void {
    this.save({ compaction: { enabled } });
  }
  getCompactionSettings(model?: ModelName): { enabled: boolean; reserveTokens: number; keepRecentTokens: number } {
    const { enabled, reserveTokens, keepRecentTokens, modelOverrides } = this.current.compaction;
    const own = model && modelOverrides[`${model.provider}/${model.id}`];
    return {
      enabled,
      reserveTokens: own?.reserveTokens ?? reserveTokens,
      keepRecentTokens: own?.keepRecentTokens ?? keepRecentTokens,
    };
  }
  getCompactionReserveTokens(model?: ModelName): number {
    return this.getCompactionSettings(model).reserveTokens;
  }
  getCompactionKeepRecentTokens(model?: ModelName): number {
    return this.getCompactionSettings(model).keepRecentTokens;
  }
  getBranchSummarySettings(): CurrentSettings["branchSummary"] {
    return this.current.branchSummary;
  }
  getBranchSummarySkipPrompt(): boolean {
    return this.current.branchSummary.skipPrompt;
  }
  /** Undefined when no layer chooses tools. */
  getDefaultTools(): string[] | undefined {
    return this.written.defaultTools && this.current.defaultTools;
  }
  getShellPath(): string | undefined {
    return this.current.shellPath;
  }
  setShellPath(shellPath: string | undefined): void {
    this.save({ shellPath });
  }
  getShellCommandPrefix(): string | undefined {
    return this.current.shellCommandPrefix;
  }
  setShellCommandPrefix(shellCommandPrefix: string | undefined): void {
    this.save({ shellCommandPrefix });
  }
}
