import { array, boolean, named, object, optional, string } from "../schema.ts";
import type { CommandRows } from "./row.ts";

const ProviderStatus = named(
  "ProviderStatus",
  object({ provider: string, name: string, ready: boolean, source: optional(string), problem: optional(string) }),
);

export const AUTH_COMMANDS = {
  auth_login: {
    doc: "Stores a provider's API key in `auth.json`, for this and later processes.",
    order: "write",
    params: { provider: string, apiKey: string },
    result: ProviderStatus,
  },
  auth_logout: {
    doc: "Removes a provider's stored key. One from a variable or `models.json` stays.",
    order: "write",
    params: { provider: string },
    result: ProviderStatus,
  },
  auth_check: {
    doc: "Says whether a provider, or each, has a key and where it comes from. It never gives the key.",
    order: "read",
    params: { provider: optional(string) },
    result: object({ providers: array(ProviderStatus) }),
  },
} as const satisfies CommandRows;
