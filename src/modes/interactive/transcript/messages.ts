import { contentText, type UserMessage } from "../../../ai/types/messages.ts";
import { counted } from "../../../base/text/format.ts";
import { stripControls } from "../../../base/text/terminal-text.ts";
import type { CustomEntry } from "../../../history/entries.ts";
import type { BranchSummaryMessage, CompactionSummaryMessage, CustomMessage } from "../../../history/messages.ts";
import { type ParsedSkillBlock, parseSkillBlock } from "../../../resources/skill-text.ts";
import type { Component } from "../../../tui/component.ts";
import { wrapTextWithAnsi } from "../../../tui/text/wrap.ts";
import { theme } from "../../../tui/theme/current.ts";
import { excerpt } from "./excerpt.ts";
import { markdownOf, type Origin, type ProseSource } from "./prose.ts";
import { RendererSlot } from "./renderer-slot.ts";
import { keybindingHints, marginOf, type Stage } from "./stage.ts";
import { drawn, expandHint, panel, withoutControls } from "./text.ts";

/** Anything longer is a paste or a file, not something written to be read here. */
const MAX_MARKDOWN_LENGTH = 10_000;

function body(stage: Stage, source: ProseSource, width: number): string[] {
  if (source.text.length <= MAX_MARKDOWN_LENGTH) return markdownOf(stage, source).render(width);
  return excerpt(source.text, width, { expanded: stage.toolsExpanded, lines: 12 });
}

function withImages(content: UserMessage["content"]): string {
  if (typeof content === "string") return content;
  const images = content.flatMap((block) => (block.type === "image" ? `[${block.mimeType}]` : []));
  return [contentText(content), ...images].join("\n");
}

/** Something that neither the user nor the model said, under a label. */
function aside(stage: Stage, label: string, source: ProseSource, { folds = true } = {}): Component {
  return drawn((width) => {
    const folded = folds && !stage.toolsExpanded;
    const heading = theme.bold(theme.fg("customMessageLabel", stripControls(label)));
    const sign = theme.fg("customMessageLabel", "◆");
    const content = (room: number): readonly string[] =>
      folds ? markdownOf(stage, source).render(room) : body(stage, source, room);
    return panel({ sign, tint: "customMessageBg", margin: marginOf(stage), width }, (room) => [
      ...wrapTextWithAnsi(heading + (folded ? theme.fg("dim", expandHint()) : ""), room),
      ...(folded ? [] : content(room)),
    ]);
  });
}

export function skillBlock(stage: Stage, { name, content }: ParsedSkillBlock, entry?: Origin): Component {
  return aside(stage, `Skill ${name}`, { type: "custom", text: content, entry });
}

export function branchSummary(stage: Stage, { summary }: BranchSummaryMessage, entry?: Origin): Component {
  return aside(stage, "Summary of the branch that was left", { type: "summary", text: summary, entry });
}

export function compactionSummary(
  stage: Stage,
  { summary, tokensBefore }: Pick<CompactionSummaryMessage, "summary" | "tokensBefore">,
  entry?: Origin,
): Component {
  return aside(stage, `Compacted from ${counted(tokensBefore, "token")}`, { type: "summary", text: summary, entry });
}

export function userMessage(stage: Stage, { content }: Pick<UserMessage, "content">, entry?: Origin): Component[] {
  const said = (text: string): Component =>
    drawn((width) => {
      const sign = theme.bold(theme.fg("accent", "›"));
      return panel({ sign, tint: "userMessageBg", margin: marginOf(stage), width }, (room) =>
        body(stage, { type: "user", text, entry }, room),
      );
    });
  const skill = parseSkillBlock(contentText(content));
  if (!skill) return [said(withImages(content))];
  const block = skillBlock(stage, skill, entry);
  return skill.userMessage ? [block, said(skill.userMessage)] : [block];
}

/** Asks the renderer anew for each reprint, since the theme or the folding may have changed. */
function rendered(make: () => Component | undefined, fallback?: Component): Component {
  return drawn((width) => {
    const slot = new RendererSlot();
    slot.fill(make, () => undefined);
    const lines = slot.render(width);
    if (lines.length > 0) return ["", ...lines];
    fallback?.invalidate();
    return slot.hasComponent ? [] : (fallback?.render(width) ?? []);
  });
}

export function customMessage(stage: Stage, message: CustomMessage, entry?: Origin): Component {
  const { customType, content } = message;
  return rendered(
    () => {
      const options = { ...keybindingHints, expanded: stage.toolsExpanded, outputPad: marginOf(stage) };
      const renderer = stage.given?.messageRenderer ?? stage.session?.extensionRunner?.getMessageRenderer(customType);
      return renderer?.(withoutControls(message), options, theme);
    },
    aside(stage, customType, { type: "custom", text: withImages(content), entry }, { folds: false }),
  );
}

/** Most entries are an extension's own state, so one without a renderer shows nothing. */
export function customEntry(stage: Stage, entry: CustomEntry): Component {
  return rendered(() => {
    const options = { ...keybindingHints, expanded: stage.toolsExpanded };
    return stage.session?.extensionRunner?.getEntryRenderer(entry.customType)?.(withoutControls(entry), options, theme);
  });
}
