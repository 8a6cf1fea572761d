import { type Signal, useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { contentText } from "../../src/ai/types/messages.ts";
import { stripControls } from "../../src/base/text/terminal-text.ts";
import type { BashExecutionMessage } from "../../src/history/messages.ts";
import type { NoticeLevel, ShownMessage, TextItem, ToolItem } from "../../src/view/items.ts";
import { tokens } from "../format.ts";
import type { Row } from "../state/transcript.ts";
import { Images } from "./content.tsx";
import { Fold } from "./fold.tsx";
import { Icon, IconButton } from "./icon.tsx";
import { Markdown, StreamingMarkdown } from "./markdown.tsx";
import { ToolCard } from "./tool-card.tsx";

const COPIED_MS = 1500;

export function ItemView({ row }: { row: Row }): VNode {
  // Reading `value` here would render a text again at each delta.
  const item = row.peek();
  if (item.kind === "message") return <Message message={item.message} />;
  if (item.kind === "notice") return <Notice level={item.level} text={item.text} />;
  if (item.kind === "tool") return <ToolCard item={row.value as ToolItem} />;
  return <TextBlock row={row as Signal<TextItem>} />;
}

function Message({ message }: { message: ShownMessage }): VNode {
  const aside = (label: string, text: string, isOpen?: boolean): VNode => (
    <Fold class="aside" summary={label} isOpen={isOpen}>
      <Markdown text={text} />
    </Fold>
  );
  switch (message.role) {
    case "user":
      return (
        <article class="user" aria-label="You">
          {contentText(message.content)}
          {typeof message.content !== "string" && <Images content={message.content} />}
        </article>
      );
    case "bashExecution":
      return <ToolCard item={asToolItem(message)} />;
    case "custom":
      return aside(message.customType, contentText(message.content), true);
    case "compactionSummary":
      return aside(`Compacted from ${tokens(message.tokensBefore)} tokens`, message.summary);
    case "branchSummary":
      return aside("Summary of the branch that was left", message.summary);
  }
}

function asToolItem({ command, output, exitCode, cancelled }: BashExecutionMessage): ToolItem {
  const outcome = exitCode ? "failed" : "done";
  return {
    kind: "tool",
    call: { type: "toolCall", id: "", name: "bash", arguments: { command } },
    argsComplete: true,
    status: cancelled ? "interrupted" : outcome,
    output: { content: [{ type: "text", text: output }] },
  };
}

export function Notice({ level, text }: { level: NoticeLevel; text: string }): VNode {
  return (
    <p class={`notice ${level}`} role={level === "error" ? "alert" : undefined}>
      <Icon name={level === "info" ? "info" : "alert"} />
      <span>{stripControls(text)}</span>
    </p>
  );
}

function TextBlock({ row }: { row: Signal<TextItem> }): VNode {
  const text = useComputed(() => row.value.text);
  const isStreaming = useComputed(() => row.value.isStreaming).value;
  const [isCopied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text.peek());
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  };
  // The whole text is parsed again at its end, since a link's definition may follow its use.
  const markdown = isStreaming ? <StreamingMarkdown text={text} /> : <Markdown text={text.value} />;
  return row.peek().kind === "thinking" ? (
    <Fold class="aside" summary="Thinking" isOpen={isStreaming}>
      {markdown}
    </Fold>
  ) : (
    <article class="reply" aria-label="Pinion" aria-busy={isStreaming}>
      {markdown}
      {isSecureContext && !isStreaming && (
        <IconButton class="copy" icon={isCopied ? "check" : "copy"} label="Copy the reply" onClick={copy} />
      )}
    </article>
  );
}
