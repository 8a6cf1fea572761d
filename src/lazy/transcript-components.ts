export * from "../modes/interactive/components/executions.ts";
export * from "../modes/interactive/components/messages.ts";
