import type { BashToolOptions } from "../../tools/bash/bash.ts";
import type { SessionCore } from "../core.ts";

export function shellOptionsOf({ settings, models, workspace, jobs }: SessionCore): BashToolOptions {
  return {
    workspace,
    jobs,
    shellPath: settings.current.shellPath,
    commandPrefix: settings.current.shellCommandPrefix,
    passVariables: settings.current.shellPassEnv,
    secretVariables: () => models.getSecretVariables(),
  };
}
