/** Something found during set-up. Library code collects these; only a mode prints them. */
export interface Diagnostic {
  type: "info" | "warning" | "error";
  message: string;
}
