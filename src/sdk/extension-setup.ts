import { type Diagnostic, throwErrors } from "../base/diagnostic.ts";
import { messageOf } from "../base/errors.ts";
import type { LoadExtensionsResult } from "../extensions/types.ts";
import type { ModelRuntime } from "../models/model-runtime.ts";

/** An extension may be a guard, so one that failed to load is an error, and no run starts without it. */
export function loadDiagnostics({ errors, warnings = [] }: LoadExtensionsResult): Diagnostic[] {
  const fix = "Fix it, or start without it: leave out its -e flag or, if it was not named, pass --no-extensions.";
  return [
    ...errors.map(
      ({ path, error }): Diagnostic => ({
        type: "error",
        message: `Failed to load extension ${error.startsWith(path) ? "" : `${path}: `}${error}\n${fix}`,
      }),
    ),
    ...warnings.map(({ path, warning }): Diagnostic => ({ type: "warning", message: `${path}: ${warning}` })),
  ];
}

/** Registers the providers that extensions have asked for. One that is refused counts as a failure to load. */
export async function registerProviders(loaded: LoadExtensionsResult, models: ModelRuntime): Promise<void> {
  if (loaded.runtime.pendingProviderRegistrations.length === 0) return;
  const { applyProviders } = await import("../extensions/providers.ts");
  await applyProviders(loaded.runtime, models, (path, thrown, step) => {
    if (step === "register") {
      loaded.errors.push({ path, error: messageOf(thrown) });
    } else {
      const warning = `Its models could not be listed: ${messageOf(thrown)}`;
      loaded.warnings = [...(loaded.warnings ?? []), { path, warning }];
    }
  });
}

/** The extensions for one session alone: those that were loaded or, when another session has those, new instances. */
export async function takeExtensions(
  found: LoadExtensionsResult,
  models: ModelRuntime,
  cwd: string,
): Promise<LoadExtensionsResult> {
  throwErrors(loadDiagnostics(found));
  if (found.extensions.length === 0) return found;
  const loaded = found.runtime.isTaken ? await (await import("../extensions/load.ts")).loadAgain(found, cwd) : found;
  loaded.runtime.isTaken = true;
  await registerProviders(loaded, models);
  throwErrors(loadDiagnostics(loaded));
  return loaded;
}
