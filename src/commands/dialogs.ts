import { UsageError } from "../base/errors.ts";
import { uuidv7 } from "../base/ids.ts";
import type { DialogResponse, RpcDialog, RpcNotice } from "../protocol/dialogs.ts";
import type { RpcClientEvent } from "../protocol/events.ts";
import type { ApprovalAnswer } from "../session/permissions/types.ts";
import { OpenRequests } from "./open-requests.ts";

type Body<Request> = Request extends unknown ? Omit<Request, "type" | "id"> : never;
type ValueOf<Question> = Question extends { method: "confirm" } ? boolean | ApprovalAnswer : string | undefined;

/** Questions for the person behind the client. */
export class DialogBroker {
  readonly #send: (event: RpcClientEvent) => void;
  readonly #shown = new Map<string, RpcNotice>();
  readonly requests: OpenRequests<RpcDialog, DialogResponse>;

  constructor(send: (event: RpcClientEvent) => void) {
    this.#send = send;
    this.requests = new OpenRequests<RpcDialog, DialogResponse>(send, (id) =>
      send({ type: "extension_ui_closed", id }),
    );
  }

  /** A dialog that is cancelled, times out, is aborted or has nobody to ask gives `false` or `undefined`. */
  async open<Question extends Body<RpcDialog>>(question: Question, signal?: AbortSignal): Promise<ValueOf<Question>> {
    const dialog = { type: "extension_ui_request", id: uuidv7(), ...(question as Body<RpcDialog>) } as const;
    const outcome = await this.requests.ask(dialog, dialog.timeout, signal);
    const answer = "answer" in outcome && !outcome.answer.cancelled ? outcome.answer : undefined;
    if (dialog.method === "confirm" && dialog.approval && answer)
      return { confirmed: answer.confirmed, scope: answer.scope, reason: answer.reason } as ValueOf<Question>;
    return (dialog.method === "confirm" ? answer?.confirmed === true : answer?.value) as ValueOf<Question>;
  }

  /** Shows something, and waits for nothing. */
  notify(notice: Body<RpcNotice>): void {
    const event = { type: "extension_ui_request", id: uuidv7(), ...notice } as const;
    if (event.method === "setStatus") this.#show(`status:${event.statusKey}`, event, event.statusText);
    else if (event.method === "setWidget") this.#show(`widget:${event.widgetKey}`, event, event.widgetLines);
    else if (event.method === "setTitle") this.#show("title", event, event.title);
    this.#send(event);
  }

  /** The statuses, widgets and title that have been set and not cleared. */
  shown(): RpcNotice[] {
    return [...this.#shown.values()];
  }

  /** Returns whether the dialog was still open. An answer that does not fit it is refused, and it stays open. */
  answer(answer: DialogResponse): boolean {
    const dialog = this.requests.get(answer.id);
    const missing = dialog && !answer.cancelled && whatIsMissing(dialog, answer);
    if (missing) throw new UsageError(`This ${dialog.method} dialog needs ${missing}, or "cancelled": true.`);
    return this.requests.answer(answer.id, answer);
  }

  #show(place: string, notice: RpcNotice, content: unknown): void {
    if (content === undefined) this.#shown.delete(place);
    else this.#shown.set(place, notice);
  }
}

function whatIsMissing(dialog: RpcDialog, { confirmed, value }: DialogResponse): string | undefined {
  if (dialog.method === "confirm") return confirmed === undefined ? '"confirmed"' : undefined;
  if (value === undefined) return 'a "value"';
  return dialog.method === "select" && !dialog.options.includes(value) ? 'a "value" from its options' : undefined;
}
