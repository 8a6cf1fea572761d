import { serve } from "../support/server.ts";
import { httpContract } from "./http-contract.ts";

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
