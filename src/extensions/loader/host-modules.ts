import { lazyModule } from "../../base/lazy-module.ts";
import * as guards from "../guards.ts";

export type Namespace = Record<string, unknown>;

const PI_SCOPE = /^@(?:earendil-works|mariozechner)\//;

const entry = (name: string): (() => Namespace) => lazyModule<Namespace>(name);
const root = entry("index");
const tui = entry("tui");
const typebox = entry("lazy/typebox");

/** Inside Pi, its model library also offers TypeBox's builder. */
const ai = (): Namespace =>
  Object.defineProperty({ ...root() }, "Type", { enumerable: true, get: (): unknown => typebox().Type });

/** What an extension gets from the host, whatever is installed beside it. Each loads when it is first imported. */
const HOST_MODULES: Readonly<Record<string, () => Namespace>> = {
  "pinion-agent": root,
  "pinion-agent/core": root,
  "pinion-agent/ai": ai,
  "pinion-agent/compat": ai,
  "pinion-agent/client": entry("client"),
  "pinion-agent/tui": tui,
  "pi-coding-agent": root,
  "pi-agent-core": root,
  "pi-ai": ai,
  "pi-ai/compat": ai,
  "pi-ai/models": ai,
  "pi-ai/oauth": ai,
  "pi-ai/providers/all": ai,
  "pi-tui": tui,
  typebox,
  "typebox/compile": entry("lazy/typebox-compile"),
  "typebox/compiler": entry("lazy/typebox-compile"),
  "typebox/format": entry("lazy/typebox-format"),
  "typebox/schema": entry("lazy/typebox-schema"),
  "typebox/value": entry("lazy/typebox-value"),
};

/** The key of the host's module that a specifier names, if it names one. */
export function hostKeyOf(specifier: string): string | undefined {
  if (/^pi-/.test(specifier)) return undefined;
  const key = specifier.replace(PI_SCOPE, "").replace(/^@sinclair\//, "");
  return Object.hasOwn(HOST_MODULES, key) ? key : undefined;
}

/** With `names`, it may hold little more than those. Most extensions want only `defineTool` or a guard from the SDK. */
export function loadHostModule(specifier: string, names: string[] = []): Namespace | undefined {
  const load = HOST_MODULES[hostKeyOf(specifier) ?? ""];
  return load === root && names.length > 0 && names.every((name) => Object.hasOwn(guards, name)) ? guards : load?.();
}
