import { PinionError } from "../../base/errors.ts";
import type { Input, InputHooks } from "../../session/hooks.ts";
import type { ExtensionCatalog } from "../catalog.ts";
import { ensure, isBlockList } from "../checks.ts";
import type { Scope } from "../scope.ts";
import type { ExtensionCommandContext, ResolvedCommand, UserBashEventResult } from "../types.ts";

/** What the user types and chooses. */
export function inputHooks(
  scope: Scope,
  catalog: ExtensionCatalog & { createCommandContext(): ExtensionCommandContext },
): InputHooks {
  const { dispatch } = scope;

  async function run({ handler, sourceInfo }: ResolvedCommand, args: string, signal?: AbortSignal): Promise<void> {
    const report = (thrown: unknown): void => dispatch.report(sourceInfo.path, "command", thrown);
    const signals = [signal, dispatch.interruption];
    try {
      if (!signal?.aborted) await dispatch.wait(handler(args, catalog.createCommandContext()), signals, report);
    } catch (thrown) {
      report(thrown);
    }
  }

  async function rewrite(given: Input, signal?: AbortSignal): Promise<Input | undefined> {
    let input = given;
    let isHandled = false;
    const isComplete = await dispatch.ask(
      "input",
      () => ({ type: "input", ...input, images: input.images?.length ? input.images : undefined }),
      {
        signal,
        take(answer) {
          if (!answer || answer.action === "continue") return false;
          isHandled = answer.action === "handled";
          if (answer.action === "handled") return true;
          const { action, text } = answer;
          const images = answer.images ?? input.images;
          ensure(action === "transform", 'The "action" must be "continue", "transform" or "handled".');
          ensure(
            typeof text === "string" && isBlockList(images ?? [], ["image"]),
            'A transform needs a "text", and any "images" as a list.',
          );
          input = { ...input, text, images };
          return false;
        },
      },
    );
    // A handler that did not finish may have been there to take a secret out.
    return isHandled || !isComplete ? undefined : input;
  }

  return {
    findCommand(text) {
      const [, name, args = ""] = /^\/(\S+)\s?(.*)$/s.exec(text) ?? [];
      const command = name === undefined ? undefined : catalog.getCommand(name);
      return command && ((signal) => run(command, args, signal));
    },
    rewrite: (input, signal) => (dispatch.has("input") ? rewrite(input, signal) : undefined),
    async userBash(command, excludeFromContext, signal) {
      let taken: UserBashEventResult | undefined;
      const event = { type: "user_bash", command, excludeFromContext, cwd: scope.port.cwd } as const;
      const isComplete = await dispatch.ask("user_bash", () => event, {
        signal,
        strict: true,
        take(answer) {
          if (!answer) return false;
          ensure(
            typeof answer.operations?.exec === "function" || typeof answer.result?.output === "string",
            "Return { operations } or { result }, or nothing.",
          );
          taken = answer;
          return true;
        },
      });
      if (!isComplete) throw new PinionError("The command was aborted before it ran.");
      if (!taken?.result) return { operations: taken?.operations };
      const { output, exitCode, cancelled = false, truncated = false, fullOutputPath } = taken.result;
      return { result: { output, exitCode, cancelled, truncated, fullOutputPath } };
    },
    modelSelected: async (model, previousModel, source) =>
      dispatch.notify({ type: "model_select", model, previousModel, source }),
  };
}
