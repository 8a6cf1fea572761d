import { ClusterHost } from "../../src/server/cluster/cluster-host.ts";
import { httpContract } from "../contract/http-contract.ts";
import { principalCases } from "../contract/principal-cases.ts";
import { serve } from "../support/server.ts";
import { describeCluster, postgres } from "./support.ts";

describeCluster("two nodes, taking turns", () => {
  httpContract(async (w, flags) => {
    const all = [...flags, "--database", await postgres.newDatabase()];
    let nodes = await Promise.all([serve(w, ...all), serve(w, ...all)]);
    return {
      urls: nodes.map(({ url }) => url),
      token: nodes[0].token,
      async crash() {
        await Promise.all(nodes.map((node) => node.stop("SIGKILL")));
        nodes = await Promise.all(nodes.map(({ port }) => serve(w, ...all, "--port", port)));
      },
    };
  });
});

describeCluster("a node in this process", () => {
  principalCases(async (options) =>
    ClusterHost.start({ ...options, database: { url: await postgres.newDatabase(), leaseMs: 60_000 } }),
  );
});
