// The package's main entry offers the terminal interface, which loads when it is first used.
import { lazyFunction, lazyModule } from "../../base/lazy-module.ts";
import type * as Mode from "./interactive-mode.ts";

const mode = lazyModule<typeof Mode>("lazy/interactive-mode");

export const InteractiveMode: typeof Mode.InteractiveMode = lazyFunction(() => mode().InteractiveMode);
export type InteractiveMode = Mode.InteractiveMode;
export type { InteractiveModeOptions } from "./interactive-mode.ts";
