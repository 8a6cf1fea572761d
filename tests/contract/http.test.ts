import { join } from "node:path";
import { LocalHost } from "../../src/server/local/local-host.ts";
import { serve } from "../support/server.ts";
import { httpContract } from "./http-contract.ts";
import { principalCases } from "./principal-cases.ts";

httpContract(async (w, flags) => {
  let server = await serve(w, ...flags);
  return {
    urls: [server.url],
    token: server.token,
    async crash() {
      await server.stop("SIGKILL");
      server = await serve(w, ...flags, "--port", server.port);
    },
  };
});

principalCases(async (options) => new LocalHost({ ...options, sessionDir: join(options.agentDir, "server") }));
