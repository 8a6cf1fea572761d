// Which model a history says is the session's own. A run that was killed may have left a stand-in as the latest.
import type { SessionContext, SessionEntry } from "../../history/entries.ts";
import type { SessionManager } from "../../history/session-manager.ts";
import type { ModelRuntime } from "../../models/model-runtime.ts";
import { storedVirtualModel } from "./routing.ts";

const MARKER_TYPE = "pinion.stand-in";
const MARKER_VERSION = 1;

type ModelName = NonNullable<SessionContext["model"]>;

export interface Selection {
  model: ModelName;
  thinkingLevel: string;
}

/** Follows the change to a stand-in, and holds until the next change of model. */
interface Marker {
  version: number;
  standIn: ModelName;
  own: Selection;
}

export function markStandIn(history: SessionManager, standIn: ModelName, own: Selection): void {
  const marker: Marker = { version: MARKER_VERSION, standIn, own };
  history.appendCustomEntry(MARKER_TYPE, marker);
}

/** Looks no further back than the latest compaction, which repeats it. */
export function findStandIn(history: SessionManager): Marker | undefined {
  const latest = history.buildContextEntries().findLast((entry) => entry.type === "model_change" || markerOf(entry));
  return latest && markerOf(latest);
}

/** The model and level that were last in force. */
export function latestSelection(history: SessionManager, models: ModelRuntime): Selection | undefined {
  const { model, thinkingLevel } = history.buildSessionContext();
  return model ? { model: storedVirtualModel(history, models) ?? model, thinkingLevel } : undefined;
}

/** The model and level that a continued session gets. */
export function ownSelection(history: SessionManager, models: ModelRuntime): Selection | undefined {
  const latest = latestSelection(history, models);
  const marker = latest && findStandIn(history);
  // After a move in the tree, another model may have replied with no change stored.
  const holds =
    marker?.standIn.provider === latest?.model.provider && marker?.standIn.modelId === latest?.model.modelId;
  return marker && holds ? marker.own : latest;
}

function markerOf(entry: SessionEntry): Marker | undefined {
  const marker = entry.type === "custom" && entry.customType === MARKER_TYPE ? (entry.data as Marker) : undefined;
  return marker?.version === MARKER_VERSION && marker.standIn && marker.own?.model ? marker : undefined;
}
