// The entry `pinion-agent/client`.
export * from "./client/browser.ts";
export * from "./client/rpc-client.ts";
