import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Session } from "../state/session.ts";
import type { Row } from "../state/transcript.ts";
import { Icon, IconButton } from "./icon.tsx";
import { ItemView } from "./item.tsx";

/** Only the newest items are in the document, so that the browser's layout does not slow as a session grows. */
const WINDOW = 100;
const NEAR_END_PX = 24;

const isAtEnd = (box: Element): boolean => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX;

export function Conversation({ session }: { session: Session }): VNode {
  const rows = session.transcript.rows.value;
  const scroller = useRef<HTMLDivElement>(null);
  const column = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  /** The first item drawn, while the user reads back. With none, the view follows the end. */
  const [heldAt, hold] = useState<number>();
  const isFollowing = useRef(true);
  const newest = Math.max(0, rows.length - WINDOW);
  const first = Math.min(heldAt ?? newest, newest);

  const follow = (): void => {
    isFollowing.current = true;
    hold(undefined);
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  };
  const leave = (at: number): void => {
    isFollowing.current = false;
    hold(at);
  };
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }): void => {
    if (!isAtEnd(box) && box.scrollTop < lastTop.current) leave(first);
    else if (isAtEnd(box) && box.scrollTop > lastTop.current && !isFollowing.current) follow();
    lastTop.current = box.scrollTop;
  };
  /** What the user opens must stay where it is. */
  const onClick = ({ target }: MouseEvent): void => {
    if (target instanceof Element && target.closest('[aria-expanded="false"]')) leave(first);
  };
  const showEarlier = (): void => {
    const box = scroller.current;
    if (!box) return;
    const fromEnd = box.scrollHeight - box.scrollTop;
    leave(Math.max(0, first - WINDOW));
    requestAnimationFrame(() => box.scrollTo({ top: box.scrollHeight - fromEnd }));
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      if (isFollowing.current || (scroller.current && isAtEnd(scroller.current))) follow();
    });
    for (const { current } of [scroller, column]) if (current) observer.observe(current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(follow, [session.sentCount.value]);

  return (
    <div class="conversation">
      <div class="scroller" ref={scroller} onScroll={onScroll} onClickCapture={onClick}>
        <div class="column" ref={column} role="log" aria-label="Conversation">
          {first > 0 && (
            <button type="button" class="earlier" onClick={showEarlier}>
              Show earlier messages
            </button>
          )}
          {rows.slice(first).map((row) => (
            <MemoizedRow key={row} row={row} />
          ))}
          <Activity session={session} />
        </div>
      </div>
      {rows.length === 0 && session.state.value && !session.activity.value && <Welcome />}
      {heldAt !== undefined && <IconButton class="to-end" icon="down" label="Go to the end" onClick={follow} />}
    </div>
  );
}

function MemoizedRow({ row }: { row: Row }): VNode {
  return useMemo(() => <ItemView row={row} />, [row]);
}

function Activity({ session }: { session: Session }): VNode | null {
  const activity = session.activity.value;
  if (!activity || session.questions.value.length > 0) return null;
  return (
    <p class="activity">
      <Icon name="spinner" />
      {activity}
    </p>
  );
}

function Welcome(): VNode {
  return (
    <div class="welcome">
      <img src="icon.svg" alt="" width="44" height="44" />
      <h2>What shall we work on?</h2>
      <p>Ask about the code, or describe a change. A run goes on even if you close this page.</p>
    </div>
  );
}
