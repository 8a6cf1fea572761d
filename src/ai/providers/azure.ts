import { UsageError } from "../../base/errors.ts";
import type { Model } from "../types/model.ts";
import { type ProviderEnv, readVariable } from "./env-keys.ts";

/** For Azure, takes the deployment's name from the environment, and the address if the model has none. Other models are unchanged. */
export function withAzureEndpoint(model: Model, own: ProviderEnv = {}): Model {
  if (model.provider !== "azure") return model;
  const read = (name: string): string | undefined => readVariable(name, own);
  const resource = read("AZURE_OPENAI_RESOURCE_NAME");
  const address =
    model.baseUrl || read("AZURE_OPENAI_BASE_URL") || (resource ? `https://${resource}.openai.azure.com` : "");
  if (!URL.canParse(address)) {
    throw new UsageError(
      "Azure's address is missing or is no URL: set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME.",
    );
  }
  const url = new URL(address);
  if (url.hostname.endsWith(".azure.com") && /^(\/openai)?\/*$/.test(url.pathname)) url.pathname = "/openai/v1";
  const pairs = read("AZURE_OPENAI_DEPLOYMENT_NAME_MAP")?.split(",") ?? [];
  const deployment = pairs
    .map((pair) => pair.split("=").map((part) => part.trim()))
    .find(([id]) => id === model.id)?.[1];
  // The deployment's name goes on the wire, and the model's own id stays in the history.
  const samplingParams = deployment ? { ...model.samplingParams, model: deployment } : model.samplingParams;
  return { ...model, baseUrl: url.href, samplingParams };
}
