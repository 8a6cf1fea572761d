import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Session } from "../state/session.ts";
import { IconButton } from "./icon.tsx";
import { isComposing, isTouchScreen } from "./keys.ts";
import { ModelChoice } from "./model-choice.tsx";

export function Composer({ session }: { session: Session }): VNode {
  const field = useRef<HTMLTextAreaElement>(null);
  const draft = session.draft.value;
  const isBusy = session.activity.value !== undefined;
  const isEmpty = draft.trim() === "";

  useLayoutEffect(() => {
    if (!isTouchScreen()) field.current?.focus();
  }, []);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (isComposing(event)) return;
    if (event.key === "Escape" && isBusy) session.abort();
    if (event.key !== "Enter" || event.shiftKey || (isTouchScreen() && !event.ctrlKey && !event.metaKey)) return;
    event.preventDefault();
    session.send(event.altKey ? "followUp" : "steer");
  };
  /** The button may be gone after its click, and the focus must not go with it. */
  const andRefocus = (action: () => void) => (): void => {
    action();
    if (!isTouchScreen()) field.current?.focus();
  };
  const steer = andRefocus(() => session.send("steer"));

  return (
    <div class="composer">
      {/* The hidden copy of the draft gives the field its height. */}
      <div class="draft" data-text={draft}>
        <textarea
          ref={field}
          id="message"
          rows={1}
          aria-label="Message"
          placeholder={isBusy ? "Steer the run, or add a follow-up" : "Message Pinion"}
          value={draft}
          onInput={({ currentTarget }) => {
            session.draft.value = currentTarget.value;
          }}
          onKeyDown={onKeyDown}
        />
      </div>
      <div class={isBusy && !isEmpty ? "composer-bar steering" : "composer-bar"}>
        <ModelChoice session={session} />
        <div class="actions">
          {isBusy && !isEmpty && (
            <>
              <button
                type="button"
                title="Send when the run would end (Alt+Enter)"
                onClick={andRefocus(() => session.send("followUp"))}
              >
                Follow up
              </button>
              <button type="button" class="primary" title="Send after the current step (Enter)" onClick={steer}>
                Steer
              </button>
            </>
          )}
          {isBusy ? (
            <IconButton class="stop" icon="stop" label="Stop" onClick={andRefocus(() => session.abort())} />
          ) : (
            <IconButton class={isEmpty ? "idle" : "primary"} icon="up" label="Send" onClick={steer} />
          )}
        </div>
      </div>
    </div>
  );
}
