import { agentContract } from "./agent-contract.ts";
import { stdio } from "./transport.ts";

agentContract(stdio);
