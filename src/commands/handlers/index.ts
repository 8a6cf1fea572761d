import type { Handlers } from "../handler.ts";
import { authHandlers } from "./auth.ts";
import { connectionHandlers } from "./connection.ts";
import { conversationHandlers } from "./conversation.ts";
import { modelHandlers } from "./model.ts";
import { runHandlers } from "./run.ts";
import { sessionHandlers } from "./sessions.ts";
import { toolHandlers } from "./tools.ts";

export const HANDLERS: Handlers = {
  ...runHandlers,
  ...conversationHandlers,
  ...sessionHandlers,
  ...modelHandlers,
  ...authHandlers,
  ...toolHandlers,
  ...connectionHandlers,
};
