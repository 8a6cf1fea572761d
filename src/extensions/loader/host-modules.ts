import { StringEnum, Type } from "../../ai/type-builder.ts";
import { lazyModule } from "../../base/lazy-module.ts";
import * as guards from "../guards.ts";

export type Namespace = Record<string, unknown>;

const PI_SCOPE = /^@(?:earendil-works|mariozechner)\//;

const entry = (name: string): (() => Namespace) => lazyModule<Namespace>(name);
const root = entry("index");
const tui = entry("tui");
const typebox = entry("lazy/typebox");

/** What an extension gets from the host, whatever is installed beside it. Each loads when it is first imported. */
const HOST_MODULES: Readonly<Record<string, () => Namespace>> = {
  "pinion-agent": root,
  "pinion-agent/core": root,
  "pinion-agent/ai": root,
  "pinion-agent/compat": root,
  "pinion-agent/client": entry("client"),
  "pinion-agent/tui": tui,
  "pi-coding-agent": root,
  "pi-agent-core": root,
  "pi-ai": root,
  "pi-ai/compat": root,
  "pi-ai/models": root,
  "pi-ai/oauth": root,
  "pi-ai/providers/all": root,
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

/** All that most extensions want of a large module. */
const COMMON_PARTS = new Map<() => Namespace, Namespace>([
  [root, { ...guards, StringEnum, Type }],
  [typebox, { Type, default: Type }],
]);

/** With `names`, it may hold little more than those. */
export function loadHostModule(specifier: string, names: string[] = []): Namespace | undefined {
  const load = HOST_MODULES[hostKeyOf(specifier) ?? ""];
  const part = load && COMMON_PARTS.get(load);
  return part && names.length > 0 && names.every((name) => Object.hasOwn(part, name)) ? part : load?.();
}
