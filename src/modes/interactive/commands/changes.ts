import type { UndoOptions } from "../../../changes/types.ts";
import { theme } from "../../../tui/theme/current.ts";
import { changesText, NO_CHANGES, partialText } from "../../../view/outcome.ts";
import { planUndo, restoreQuestion, type UndoPlan } from "../../../view/undo-plan.ts";
import type { App } from "../app.ts";
import { changeLines } from "../transcript/changes.ts";
import { loadChanges } from "../transcript/load-changes.ts";
import { cachedComponent } from "../transcript/text.ts";
import { assertIdle } from "./idle.ts";
import { ask } from "./picker.ts";

export async function showDiff(app: App): Promise<void> {
  const { changes, partial } = await loadChanges(app.session);
  if (changes.length === 0) app.notify(NO_CHANGES);
  else
    app.print(
      cachedComponent((width) => {
        const lines = [theme.bold(changesText(changes)), ...changeLines(changes, Math.max(1, width - 2), true)];
        return ["", ...lines.map((line) => ` ${line}`)];
      }),
    );
  if (partial) app.notify(partialText(partial), "warning");
}

/** An undo can itself be undone, so it asks only when it would overwrite somebody's work. */
export async function undo(app: App): Promise<void> {
  assertIdle(app);
  const plan = await planUndo(app.session);
  if (plan.changes.length === 0) {
    const why = plan.needsForce ? plan.warnings.join(" ") : `${NO_CHANGES} /tree goes further back.`;
    return app.notify(`There is nothing to undo. ${why}`);
  }
  const answers = [
    { value: false, label: "Leave the files as they are" },
    { value: true, label: "Undo anyway" },
  ];
  if (plan.needsForce && !(await ask(app, "Undo the latest run?", plan.warnings.join("\n"), answers))) return;
  await restore(app, plan);
}

/**
 * Asks what a move in the tree should do with the files. Resolves to the step that follows the move, or to nothing if
 * the user goes back.
 */
export async function askAboutFiles(app: App, toEntry: string): Promise<(() => Promise<void>) | undefined> {
  const plan = app.session.tracksChanges ? await planUndo(app.session, { toEntry }) : undefined;
  if (!plan?.changes.length) return async () => {};
  const question = restoreQuestion(plan);
  const restores = await ask(app, question.title, question.intro, [
    { value: false, label: question.keep },
    { value: true, label: question.restore },
  ]);
  if (restores === undefined) return undefined;
  return async () => (restores ? restore(app, plan, { toEntry }) : app.notify(question.kept));
}

/** The session's own note names the files. */
async function restore(app: App, { needsForce }: UndoPlan, options?: UndoOptions): Promise<void> {
  const { warnings } = await app.session.undo({ ...options, force: needsForce });
  // Before a forced undo the user has read them.
  if (!needsForce) for (const warning of warnings) app.notify(warning, "warning");
}
