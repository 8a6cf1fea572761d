import { PinionError } from "../../base/errors.ts";
import type { Failure } from "../types/messages.ts";

/** Thrown by the source of a reply, to end it as a failure of a known class. */
export class ReplyError extends PinionError {
  override name = "ReplyError";
  readonly failure: Failure;

  constructor(message: string, failure: Failure) {
    super(message);
    this.failure = failure;
  }
}
