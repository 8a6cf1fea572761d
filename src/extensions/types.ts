export type * from "./types/api.ts";
export type * from "./types/context.ts";
export type * from "./types/events.ts";
export type * from "./types/tools.ts";
export type * from "./types/ui.ts";
