import { messageOf, PinionError } from "../base/errors.ts";
import { createSyntheticSourceInfo, type SourceInfo } from "../base/source-info.ts";
import { createApi } from "./api.ts";
import { warningsOf } from "./load-warnings.ts";
import { importExtension } from "./loader/import-extension.ts";
import { createExtensionRuntime } from "./runtime.ts";
import type {
  EventBus,
  Extension,
  ExtensionFactory,
  ExtensionRuntime,
  InlineExtension,
  LoadExtensionsResult,
} from "./types.ts";

// So that a run with extensions imports one module, and not two.
export { ExtensionRunner } from "./runner.ts";

const LOAD_LIMIT_MS = 60_000;

export interface LoadExtensionsOptions {
  files: { path: string; sourceInfo: SourceInfo }[];
  inline: InlineExtension[];
  cwd: string;
  agentDir: string;
  eventBus?: EventBus;
  /** That of an earlier call, whose extensions these join. */
  runtime?: ExtensionRuntime;
}

type Source = Pick<Extension, "path" | "sourceInfo" | "hidden" | "replaceable" | "importFactory">;

/** Runs each extension's factory, in order. One that fails is among the errors, and has registered nothing. */
export function loadExtensions(options: LoadExtensionsOptions): Promise<LoadExtensionsResult> {
  const { files, inline, cwd, agentDir, eventBus, runtime = createExtensionRuntime() } = options;
  runtime.eventBus ??= eventBus;
  const importFile = (path: string): Promise<ExtensionFactory> => importExtension(path, { agentDir });
  const fromFiles = files.map((file): Source => ({ ...file, importFactory: () => importFile(file.path) }));
  return loadAll([...fromFiles, ...inline.map(sourceOfInline)], runtime, cwd);
}

/** New instances of extensions that another session has taken, so that the two share no state. */
export function loadAgain({ extensions, runtime }: LoadExtensionsResult, cwd: string): Promise<LoadExtensionsResult> {
  const { eventBus, flagValues } = runtime;
  return loadAll(extensions, { ...createExtensionRuntime(), eventBus, flagValues: new Map(flagValues) }, cwd);
}

function sourceOfInline(inline: InlineExtension, at: number): Source {
  const { name, factory, builtin, ...traits } =
    typeof inline === "function" ? { name: `${at + 1}`, factory: inline, builtin: false } : inline;
  const path = builtin ? `builtin:${name}` : `<inline:${name}>`;
  const sourceInfo = createSyntheticSourceInfo(path, { source: builtin ? "builtin" : "inline" });
  return { ...traits, path, sourceInfo, importFactory: async () => factory };
}

async function loadAll(sources: Source[], runtime: ExtensionRuntime, cwd: string): Promise<LoadExtensionsResult> {
  const extensions: Extension[] = [];
  const errors: LoadExtensionsResult["errors"] = [];
  for (const source of sources) {
    const { path } = source;
    try {
      extensions.push(await inTime(load(source, runtime, cwd)));
    } catch (thrown) {
      errors.push({ path, error: messageOf(thrown) });
      runtime.pendingProviderRegistrations = runtime.pendingProviderRegistrations.filter(
        ({ extensionPath }) => extensionPath !== path,
      );
      for (const { name, extensionPath } of runtime.mcpServers.values())
        if (extensionPath === path) runtime.mcpServers.delete(name);
    }
  }
  return { extensions, errors, warnings: warningsOf(extensions), runtime };
}

async function load(source: Source, runtime: ExtensionRuntime, cwd: string): Promise<Extension> {
  // One that a host put together by hand has no factory to run.
  if (!source.importFactory) return source as Extension;
  const extension: Extension = {
    ...source,
    resolvedPath: source.path,
    handlers: new Map(),
    tools: new Map(),
    commands: new Map(),
    flags: new Map(),
    shortcuts: new Map(),
    messageRenderers: new Map(),
    entryRenderers: new Map(),
    toolRenderers: [],
  };
  const factory = await source.importFactory();
  await factory(createApi(extension, runtime, cwd));
  return extension;
}

function inTime<T>(loading: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const expire = (): void => reject(new PinionError(`It did not finish loading in ${LOAD_LIMIT_MS / 1000} s.`));
    const timer = setTimeout(expire, LOAD_LIMIT_MS);
    loading.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
