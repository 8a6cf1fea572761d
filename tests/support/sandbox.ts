import { checkSandbox } from "../../src/runtime/sandbox-exports.ts";

/** Why this machine cannot run a sandbox, if it cannot. */
export const sandboxProblem: string | undefined = await checkSandbox().then(
  () => undefined,
  (error) => error.message,
);

/** For tests of the server that are not about its sandbox. */
export const SANDBOX_FLAGS = sandboxProblem ? ["--no-sandbox"] : [];
