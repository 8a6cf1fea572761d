// The package's main entry offers the terminal interface, which loads when it is first used.
import { lazyFunction, lazyModule } from "../../base/lazy-module.ts";
// biome-ignore lint/style/noRestrictedImports: only the type of the entry that loads at first use
import type * as Parts from "../../lazy/transcript-components.ts";
import type * as Mode from "./interactive-mode.ts";

const mode = lazyModule<typeof Mode>("lazy/interactive-mode");
const parts = lazyModule<typeof Parts>("lazy/transcript-components");
const part = <Name extends keyof typeof Parts>(name: Name): (typeof Parts)[Name] => lazyFunction(() => parts()[name]);

export const InteractiveMode: typeof Mode.InteractiveMode = lazyFunction(() => mode().InteractiveMode);
export type InteractiveMode = Mode.InteractiveMode;
export type { InteractiveModeOptions } from "./interactive-mode.ts";

export const AssistantMessageComponent: typeof Parts.AssistantMessageComponent = part("AssistantMessageComponent");
export type AssistantMessageComponent = Parts.AssistantMessageComponent;
export const BashExecutionComponent: typeof Parts.BashExecutionComponent = part("BashExecutionComponent");
export type BashExecutionComponent = Parts.BashExecutionComponent;
export const BranchSummaryMessageComponent: typeof Parts.BranchSummaryMessageComponent = part(
  "BranchSummaryMessageComponent",
);
export type BranchSummaryMessageComponent = Parts.BranchSummaryMessageComponent;
export const CompactionSummaryMessageComponent: typeof Parts.CompactionSummaryMessageComponent = part(
  "CompactionSummaryMessageComponent",
);
export type CompactionSummaryMessageComponent = Parts.CompactionSummaryMessageComponent;
export const CustomMessageComponent: typeof Parts.CustomMessageComponent = part("CustomMessageComponent");
export type CustomMessageComponent = Parts.CustomMessageComponent;
export const SkillInvocationMessageComponent: typeof Parts.SkillInvocationMessageComponent = part(
  "SkillInvocationMessageComponent",
);
export type SkillInvocationMessageComponent = Parts.SkillInvocationMessageComponent;
export const ToolExecutionComponent: typeof Parts.ToolExecutionComponent = part("ToolExecutionComponent");
export type ToolExecutionComponent = Parts.ToolExecutionComponent;
export const UserMessageComponent: typeof Parts.UserMessageComponent = part("UserMessageComponent");
export type UserMessageComponent = Parts.UserMessageComponent;
export type { ToolExecutionOptions } from "./transcript/components.ts";
