// What an owner may reach. A route is the operator's alone unless this file says otherwise.
import type { MiddlewareHandler } from "hono";
import { isRecord } from "../../base/json/json.ts";
import { failure } from "../../commands/dispatcher.ts";
import type { RpcResponse } from "../../commands/types.ts";
import { HostError, noSuchSession, type RequestContext } from "../host/host.ts";
import type { OwnerStore } from "../owners/store.ts";
import { type Env, sessionIdOf } from "./routes/route.ts";

const SESSION_PATH = "/v1/sessions/:id";
/** Their handlers limit the answer to the owner. */
const OWNER_ROUTES = ["POST /v1/sessions", "GET /v1/sessions", "GET /v1/usage", "GET /openapi.json"];
const SINGLE_SESSION_ROUTES = ["GET /v1/sessions", "GET /openapi.json"];

const KEY_COMMANDS = ["auth_login", "auth_sign_in", "auth_logout"];
const OTHER_SESSION_COMMANDS = ["new_session", "switch_session", "fork", "clone", "list_sessions"];

const OPERATOR_ONLY = "Only the server's own token may do this.";
const SINGLE_SESSION = "This token is for one session, and reaches nothing beyond it.";

/** Runs before the handler of this route. */
export function authorize(method: string, path: string, owners: OwnerStore): MiddlewareHandler<Env> {
  const route = `${method} ${path}`;
  return async (c, next) => {
    const { owner, onlySession } = c.var;
    if (owner === undefined) return next();
    if (path.startsWith(SESSION_PATH)) {
      const id = sessionIdOf(c);
      if ((onlySession ?? id) !== id || !(await owners.owns(owner, id))) throw noSuchSession(id);
    } else if (!OWNER_ROUTES.includes(route)) {
      throw new HostError("forbidden", OPERATOR_ONLY);
    } else if (onlySession !== undefined && !SINGLE_SESSION_ROUTES.includes(route)) {
      throw new HostError("forbidden", SINGLE_SESSION);
    }
    return next();
  };
}

/** The failed response for a command that the sender may not give, even in a session of their own. */
export function commandRefusal(command: unknown, { owner, onlySession }: RequestContext): RpcResponse | undefined {
  if (owner === undefined || !isRecord(command)) return undefined;
  const type = String(command.type);
  const refuse = (why: string): RpcResponse => failure(type, why, command.id as string | undefined);
  if (KEY_COMMANDS.includes(type))
    return refuse(`${OPERATOR_ONLY} For a key of your own, create a session with "apiKeys".`);
  return onlySession !== undefined && OTHER_SESSION_COMMANDS.includes(type) ? refuse(SINGLE_SESSION) : undefined;
}
