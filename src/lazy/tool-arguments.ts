// An entry of its own, so that importing the package does not load the validator.
export * from "../ai/tool-arguments.ts";
