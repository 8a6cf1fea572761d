import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { stripControls } from "../../src/base/text/terminal-text.ts";
import { type Item, type Prose, type Tone, textOf } from "../state/items.ts";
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
      return <Notice tone={item.tone} text={item.text} />;
  }
}

export function Notice({ tone, text }: { tone: Tone; text: string }): VNode {
  return (
    <p class={`notice ${tone}`} role={tone === "error" ? "alert" : undefined}>
      <Icon name={tone === "info" ? "info" : "alert"} />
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
  const isGrowing = prose.isGrowing.value;
  return (
    <article class="reply" aria-label="Pinion" aria-busy={isGrowing}>
      <ProseMarkdown prose={prose} />
      {isSecureContext && !isGrowing && (
        <IconButton class="copy" icon={isCopied ? "check" : "copy"} label="Copy the reply" onClick={copy} />
      )}
    </article>
  );
}

function Thinking({ prose }: { prose: Prose }): VNode {
  return (
    <Fold class="aside" summary="Thinking" isOpen={prose.isGrowing.value}>
      <ProseMarkdown prose={prose} />
    </Fold>
  );
}
