import { UsageError } from "../../../base/errors.ts";
import type { NavigateTreeOptions } from "../../../session/compaction/types.ts";
import { flatten, type TreeItem } from "../../../view/session-tree.ts";
import type { App } from "../app.ts";
import { askAboutFiles } from "./changes.ts";
import { copyText } from "./copy.ts";
import { ask, showPicker } from "./picker.ts";
import { FILTERS, LABEL_TITLE, treePicker, wholeText } from "./tree-picker.ts";

export async function tree(app: App): Promise<void> {
  const history = app.session.sessionManager;
  const items = flatten(history.getTree(), history.getLeafId());
  const visible = items.filter(FILTERS.default);
  if (visible.length === 0) throw new UsageError("This session has no messages yet.");
  const here = visible.findLast(({ active }) => active);
  const picker = treePicker(app.tui.terminal, items, here, app.session.settingsManager.current.treeFilterMode);

  for (let choice = await showPicker(app, picker); choice; choice = await showPicker(app, picker)) {
    const { item, key } = choice;
    if (key === "app.tree.editLabel") await editLabel(app, item);
    else if (key === "app.message.copy") await copyText(app, wholeText(item));
    else if (item === here && item.kind !== "prompt") return app.notify("The session is at that point already");
    else {
      const options = await askAboutSummary(app);
      if (options && (await goTo(app, item, options))) return;
    }
    picker.refresh();
  }
}

async function editLabel(app: App, { node }: TreeItem): Promise<void> {
  const typed = await app.input(LABEL_TITLE, node.label);
  if (typed === undefined) return;
  const label = typed.trim() || undefined;
  app.session.sessionManager.appendLabelChange(node.entry.id, label);
  Object.assign(node, { label, labelTimestamp: new Date().toISOString() });
}

async function askAboutSummary(app: App): Promise<NavigateTreeOptions | undefined> {
  if (app.session.settingsManager.current.branchSummary.skipPrompt) return {};
  const answer = await ask(app, "Bring a summary of the branch that you leave?", "", [
    { value: "none", label: "No summary" },
    { value: "plain", label: "Summarise" },
    { value: "guided", label: "Summarise, with instructions" },
  ]);
  if (answer !== "guided") return answer ? { summarize: answer === "plain" } : undefined;
  const customInstructions = await app.input("What should the summary keep?");
  return customInstructions === undefined ? undefined : { summarize: true, customInstructions };
}

/** False when the user closed a question or stopped the summary, and so is back at the tree. */
async function goTo(app: App, { node }: TreeItem, options: NavigateTreeOptions): Promise<boolean> {
  const { session } = app;
  // What is queued was written for the branch that is left.
  app.submitter.restoreQueued();
  await session.abort();
  const settleFiles = await askAboutFiles(app, node.entry.id);
  if (!settleFiles) return false;
  const navigate = (): ReturnType<typeof session.navigateTree> => session.navigateTree(node.entry.id, options);
  const result = await (options.summarize
    ? app.withLoader("Summarising the branch", (signal) => {
        signal.addEventListener("abort", () => session.abortBranchSummary());
        return navigate();
      })
    : navigate());
  if (!result || result.aborted) return false;
  if (result.cancelled) return true;
  app.redraw();
  if (result.editorText !== undefined) app.editor.prepend([result.editorText]);
  await settleFiles();
  return true;
}
