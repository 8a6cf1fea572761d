import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { stripControls } from "../../src/base/text/terminal-text.ts";
import type { NoticeLevel } from "../../src/view/items.ts";
import { type Item, type Prose, textOf } from "../state/items.ts";
import { Images } from "./content.tsx";
import { Fold } from "./fold.tsx";
import { Icon, IconButton } from "./icon.tsx";
import { Markdown, ProseMarkdown } from "./markdown.tsx";
import { ToolCard } from "./tool-card.tsx";

const COPIED_MS = 1500;

export function ItemView({ item }: { item: Item }): VNode {
  switch (item.kind) {
    case "user":
      return (
        <article class="user" aria-label="You">
          {textOf(item.content)}
          <Images content={item.content} />
        </article>
      );
    case "text":
      return <Reply prose={item} />;
    case "thinking":
      return <Thinking prose={item} />;
    case "tool":
      return <ToolCard call={item} />;
    case "aside":
      return (
        <Fold class="aside" summary={item.label} isOpen={item.isOpen}>
          <Markdown text={item.text} />
        </Fold>
      );
    case "notice":
      return <Notice level={item.level} text={item.text} />;
  }
}

export function Notice({ level, text }: { level: NoticeLevel; text: string }): VNode {
  return (
    <p class={`notice ${level}`} role={level === "error" ? "alert" : undefined}>
      <Icon name={level === "info" ? "info" : "alert"} />
      <span>{stripControls(text)}</span>
    </p>
  );
}

function Reply({ prose }: { prose: Prose }): VNode {
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(prose.text.peek());
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  const isStreaming = prose.isStreaming.value;
  return (
    <article class="reply" aria-label="Pinion" aria-busy={isStreaming}>
      <ProseMarkdown prose={prose} />
      {isSecureContext && !isStreaming && (
        <IconButton class="copy" icon={isCopied ? "check" : "copy"} label="Copy the reply" onClick={copy} />
      )}
    </article>
  );
}

function Thinking({ prose }: { prose: Prose }): VNode {
  return (
    <Fold class="aside" summary="Thinking" isOpen={prose.isStreaming.value}>
      <ProseMarkdown prose={prose} />
    </Fold>
  );
}
