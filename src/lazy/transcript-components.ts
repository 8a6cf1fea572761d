export * from "../modes/interactive/transcript/components.ts";
