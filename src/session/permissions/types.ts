/** Each rule is `tool` or `tool(pattern)`. See docs/permissions.md. */
export interface Permissions {
  allow?: string[];
  ask?: string[];
  deny?: string[];
}

/** A call that a rule or the user kept from running. */
export interface Denial {
  toolName: string;
  args: unknown;
  reason: string;
}

/** The call that a confirmation is about. */
export interface ApprovalRequest {
  toolCallId: string;
  toolName: string;
  /** As the tool will get them. */
  args: unknown;
  /** What an `edit` or `write` would change, as a unified patch. Absent where that cannot be shown. */
  diff?: string;
}

export interface ApprovalAnswer {
  confirmed: boolean;
  /** With `session`, a yes also holds for later calls of the same kind. Default `once`. */
  scope?: "once" | "session";
  /** Why not, for the model. */
  reason?: string;
}

export interface ApprovalDialog {
  title: string;
  message: string;
  approval: ApprovalRequest;
}
