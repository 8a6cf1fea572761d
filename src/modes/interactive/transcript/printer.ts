import { counted } from "../../../base/text/format.ts";
import { type Component, invalidateGuarded, renderGuarded } from "../../../tui/component.ts";
import { noticeLines } from "./text.ts";

/** One piece of the transcript. `invalidate` also makes it forget what `takeFinished` has handed out. */
export interface TranscriptPart extends Component {
  /** While set, it may still change, so it and all that follows it stay in the live region. */
  readonly isOpen?: boolean;
  /** Returns, once, the lines of an open part that can no longer change. */
  takeFinished?(width: number): readonly string[];
}

export interface PrintEntry {
  part: TranscriptPart;
  /** How many of the conversation's messages begin here. */
  messages: number;
}

/** About what a terminal's scrollback holds. A reprint stops at the first part that passes it. */
const REPRINTED_LINES = 2000;
const MAX_KEPT_PARTS = 1000;

/** The end of a conversation, under a line that says how much is missing. */
export function drawRecent(entries: readonly PrintEntry[], messagesBefore: number, width: number): string[] {
  const drawn: (readonly string[])[] = [];
  let room = REPRINTED_LINES;
  let leftOut = messagesBefore;
  for (const { part, messages } of entries.toReversed()) {
    if (room <= 0) {
      leftOut += messages;
      continue;
    }
    invalidateGuarded(part);
    const lines = renderGuarded(part, width);
    drawn.push(lines);
    room -= lines.length;
  }
  const note = `${counted(leftOut, "earlier message")} left out here. /export writes the whole conversation.`;
  if (leftOut > 0) drawn.push(noticeLines(note, "info", width));
  return drawn.reverse().flat();
}

/** Commits each finished line once and in order, so that a frame draws only what is unfinished. */
export class Printer {
  readonly #commit: (lines: readonly string[]) => void;
  #printed: PrintEntry[] = [];
  #waiting: PrintEntry[] = [];
  #droppedMessages = 0;

  constructor(commit: (lines: readonly string[]) => void) {
    this.#commit = commit;
  }

  add(entry: PrintEntry): void {
    this.#waiting.push(entry);
  }

  clear(): void {
    this.#printed = [];
    this.#waiting = [];
    this.#droppedMessages = 0;
  }

  /** Commits what has finished, and returns the rest. */
  render(width: number): string[] {
    const open = this.#waiting.findIndex(({ part }) => part.isOpen);
    for (const entry of this.#waiting.splice(0, open < 0 ? Infinity : open)) {
      this.#commit(renderGuarded(entry.part, width));
      this.#printed.push(entry);
      if (this.#printed.length > MAX_KEPT_PARTS) this.#droppedMessages += this.#printed.shift()?.messages ?? 0;
    }
    this.#commit(this.#waiting[0]?.part.takeFinished?.(width) ?? []);
    return this.#waiting.flatMap(({ part }) => renderGuarded(part, width));
  }

  /** For an emptied screen. What an open part had handed out is committed again by the next `render`. */
  reprint(width: number): string[] {
    for (const { part } of this.#waiting) invalidateGuarded(part);
    return drawRecent(this.#printed, this.#droppedMessages, width);
  }
}
