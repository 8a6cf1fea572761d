import { httpResponder } from "../../http/exchange.ts";
import type { Respond } from "../../stream/reply.ts";
import { ResponsesReader } from "./reader.ts";
import { responsesRequest } from "./request.ts";

export const respond: Respond = httpResponder({
  request: responsesRequest,
  reader: (reply, history) => new ResponsesReader(reply, history),
  refusesReasoning: ({ fields }) => fields.code === "invalid_encrypted_content",
});
