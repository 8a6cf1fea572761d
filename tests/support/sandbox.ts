import { checkSandbox } from "../../src/sdk/sandbox-exports.ts";

/** Why this machine cannot run a sandbox, if it cannot. */
export const sandboxProblem: string | undefined = await checkSandbox().then(
  () => undefined,
  (error) => error.message,
);
