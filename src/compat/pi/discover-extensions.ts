import { getAgentDir } from "../../config/paths.ts";
import type { EventBus, LoadExtensionsResult } from "../../extensions/types.ts";
import { DefaultResourceLoader } from "../../sdk/resource-loader.ts";

/** Loads the named extensions, the user's, and the project's if it is trusted. */
export async function discoverAndLoadExtensions(
  paths: string[],
  cwd: string,
  agentDir: string = getAgentDir(),
  eventBus?: EventBus,
): Promise<LoadExtensionsResult> {
  const loader = new DefaultResourceLoader({ cwd, agentDir, eventBus, additionalExtensionPaths: paths });
  await loader.reload();
  return loader.getExtensions();
}
