import { effect, type ReadonlySignal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { markdownToHtml } from "../../src/base/text/markdown-html.ts";
import { settledLength } from "../state/settled-length.ts";

// This file alone turns a string into elements, and only through `markdownToHtml`.

export function Markdown({ text }: { text: string }): VNode {
  return <div class="markdown" dangerouslySetInnerHTML={{ __html: markdownToHtml(text) }} />;
}

export function StreamingMarkdown({ text }: { text: ReadonlySignal<string> }): VNode {
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => (root.current ? draw(root.current, text) : undefined), [text]);
  return <div class="markdown" ref={root} />;
}

/** Draws at most once a frame, and parses only the blocks that can still change. */
function draw(root: HTMLElement, text: ReadonlySignal<string>): () => void {
  let drawnLength = 0;
  let drawnNodes = 0;
  let frame = 0;
  const paint = (): void => {
    frame = 0;
    const rest = text.peek().slice(drawnLength);
    const cut = settledLength(rest);
    while (root.childNodes.length > drawnNodes) root.lastChild?.remove();
    root.insertAdjacentHTML("beforeend", markdownToHtml(rest.slice(0, cut)));
    drawnLength += cut;
    drawnNodes = root.childNodes.length;
    root.insertAdjacentHTML("beforeend", markdownToHtml(rest.slice(cut)));
  };
  const stop = effect(() => {
    if (text.value) frame ||= requestAnimationFrame(paint);
  });
  return () => {
    stop();
    cancelAnimationFrame(frame);
  };
}
