import { UsageError } from "./errors.ts";

/** Something found during set-up. Library code collects these; only a mode prints them. */
export interface Diagnostic {
  type: "info" | "warning" | "error";
  message: string;
}

/** Throws one `UsageError` for all the errors among the diagnostics, if there are any. */
export function throwErrors(diagnostics: readonly Diagnostic[]): void {
  const errors = diagnostics.filter(({ type }) => type === "error");
  if (errors.length > 0) throw new UsageError(errors.map(({ message }) => message).join("\n"));
}
