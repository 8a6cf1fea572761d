import { updateJsonFileSync } from "./json-update.ts";
import { acceptChanges } from "./sandbox-records.ts";
import { canonicalPath, type ProjectTrustStoreEntry, savedTrust, trustFile } from "./trust-lookup.ts";

export { hasTrustRequiringProjectResources, type ProjectTrustStoreEntry } from "./trust-lookup.ts";

/** `null` is no decision. */
export type ProjectTrustDecision = boolean | null;

export interface ProjectTrustUpdate {
  path: string;
  decision: ProjectTrustDecision;
}

/** The saved trust decisions. One made for a folder holds for all below it, unless a nearer one says otherwise. */
export class ProjectTrustStore {
  readonly #agentDir: string;

  constructor(agentDir: string) {
    this.#agentDir = agentDir;
  }

  get(cwd: string): ProjectTrustDecision {
    return this.getEntry(cwd)?.decision ?? null;
  }

  getEntry(cwd: string): ProjectTrustStoreEntry | null {
    return savedTrust(this.#agentDir, cwd) ?? null;
  }

  set(cwd: string, decision: ProjectTrustDecision): void {
    this.setMany([{ path: cwd, decision }]);
  }

  setMany(updates: ProjectTrustUpdate[]): void {
    updateJsonFileSync(trustFile(this.#agentDir), (decisions) => {
      for (const { path, decision } of updates) decisions[canonicalPath(path)] = decision ?? undefined;
    });
    for (const { path, decision } of updates) if (decision) acceptChanges(this.#agentDir, canonicalPath(path));
  }
}
