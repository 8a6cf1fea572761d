import { expect, test } from "vitest";
import { strictServer } from "../wire/fakes/server.ts";
import { project } from "../wire/support.ts";

test("the enabledModels setting scopes a session that the SDK makes", async () => {
  const servers = [await strictServer("openai-completions"), await strictServer("anthropic-messages")];
  const session = await project(servers, { enabledModels: ["anthropic-messages/*"] }).open();
  expect(session.model?.provider).toBe("anthropic-messages");
  expect(session.scopedModels.map(({ model }) => model.id)).toEqual(servers[1].dialect.models);
});
