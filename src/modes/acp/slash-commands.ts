import type { AvailableCommand } from "@agentclientprotocol/sdk";
import { UsageError } from "../../base/errors.ts";
import type { AgentSession } from "../../sdk/agent-session.ts";
import type { PromptInput } from "./prompt-input.ts";

interface BuiltInCommand extends AvailableCommand {
  run(session: AgentSession, argument: string): unknown;
}

/** What an editor has no button for. */
const BUILT_IN: BuiltInCommand[] = [
  {
    name: "compact",
    description: "Summarise the earlier conversation",
    input: { hint: "what to keep" },
    run: (session, instructions) => session.compact(instructions || undefined),
  },
  {
    name: "name",
    description: "Name this session",
    input: { hint: "name" },
    run(session, name) {
      if (!name) throw new UsageError("Give a name, as in /name Fix the parser.");
      session.setSessionName(name);
    },
  },
  { name: "reload", description: "Read settings, skills and extensions again", run: (session) => session.reload() },
];

export function commandsOf(session: AgentSession): AvailableCommand[] {
  const own = session.getCommands().map(({ name, description = "" }) => ({ name, description, input: { hint: "" } }));
  const builtIn = BUILT_IN.filter(({ name }) => !own.some((command) => command.name === name));
  return [...builtIn.map(({ run: _run, ...command }) => command), ...own];
}

/** Runs a built-in command, or hands the input to the session, which knows all the others. */
export async function submit(session: AgentSession, input: PromptInput, signal: AbortSignal): Promise<void> {
  const { text, context, images } = input;
  const name = /^\/(\S+)/.exec(text)?.[1];
  const own = name === undefined ? undefined : session.getCommands().find((command) => command.name === name);
  const builtIn = own ? undefined : BUILT_IN.find((command) => command.name === name);
  if (builtIn) {
    await builtIn.run(session, text.slice(builtIn.name.length + 1).trim());
    return;
  }
  // A template would split the files into arguments, and drop those that it has no place for.
  const isApart = own?.source === "prompt" && context !== "";
  const attachment = { customType: "editor-context", content: context, display: false };
  if (isApart) await session.sendCustomMessage(attachment, { deliverAs: "nextTurn" });
  await session.prompt(context && !isApart ? `${text}\n\n${context}` : text, { images, signal, source: "rpc" });
}
