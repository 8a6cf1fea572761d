import type { Loose } from "../../src/base/loose.ts";
import { DefaultResourceLoader, type ExtensionFactory, type ScriptedReply } from "../../src/index.ts";
import { scratch } from "../support/scratch.ts";
import { scriptedSession } from "../support/sdk.ts";

export const text = (value: string) => [{ type: "text" as const, text: value }];
export const tool = (name: string, execute: Loose = async () => ({ content: text(`${name} ran`) }), more = {}) => ({
  name,
  label: name,
  description: name,
  parameters: { type: "object" },
  execute,
  ...more,
});

export async function loaderOf(...extensionFactories: ExtensionFactory[]) {
  const { cwd, agentDir } = scratch();
  const loader = new DefaultResourceLoader({ cwd, agentDir, extensionFactories });
  await loader.reload();
  return loader;
}

/** A started session with one inline extension, and the failures that it reports. */
export async function extended(replies: ScriptedReply[], factory: (pi: Loose) => void, options: Loose = {}) {
  const made = await scriptedSession(replies, { resourceLoader: await loaderOf(factory), ...options });
  const errors: Loose[] = [];
  await made.session.bindExtensions({ onError: (error) => errors.push(error) });
  const sent = (at = -1) => JSON.stringify(made.requests.at(at)?.messages);
  const stored = () => JSON.stringify(made.session.sessionManager.getEntries());
  return { ...made, errors, sent, stored };
}
