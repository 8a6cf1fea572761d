import { onTestFinished, vi } from "vitest";
import { ModelRuntime } from "../../src/index.ts";
import { SECRET_VARIABLES } from "../../src/tools/bash/env.ts";
import { scratch } from "../support/scratch.ts";

export const hello = { messages: [{ role: "user" as const, content: "hi", timestamp: 0 }] };

/** Sets these variables, and no key that the developer happens to have. */
export function onlyKeys(variables: Record<string, string> = {}) {
  for (const name of [...SECRET_VARIABLES, "AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME"])
    vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function runtimeWith(variables: Record<string, string> = {}, providers: object = {}, auth: object = {}) {
  onlyKeys(variables);
  const files = scratch();
  return ModelRuntime.create({
    modelsPath: files.write("models.json", { providers }),
    authPath: files.write("auth.json", auth),
  });
}
