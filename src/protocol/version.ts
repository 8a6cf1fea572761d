/** Rises only when a client written for the earlier number would break. New commands, events and fields do not count. */
export const PROTOCOL_VERSION = 1;
export const CAPABILITIES = ["run_result", "run_limits", "output_schema", "client_tools", "dialogs", "approvals"];
