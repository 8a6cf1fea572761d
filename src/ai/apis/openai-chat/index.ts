import { httpResponder } from "../../http/exchange.ts";
import type { Respond } from "../../stream/reply.ts";
import { ChatReader } from "./reader.ts";
import { chatRequest } from "./request.ts";

export const respond: Respond = httpResponder({ request: chatRequest, reader: (reply) => new ChatReader(reply) });
