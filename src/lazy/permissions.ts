// An entry of its own, which only a session with a rule loads.
export { Policy } from "../session/permissions/policy.ts";
