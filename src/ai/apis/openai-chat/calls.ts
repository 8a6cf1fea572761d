import { tryParseJson } from "../../../base/json/json.ts";
import type { Reply } from "../../stream/reply.ts";
import type { StreamedCall } from "../../stream/streamed-call.ts";
import type { CallPiece } from "./wire.ts";

interface TrackedCall {
  call: StreamedCall;
  /** As the server gave them. */
  id: string | undefined;
  index: number | undefined;
  /** The name came again without arguments: either an echo, or the head of a call whose arguments come next. */
  namedAgain: boolean;
}

interface Piece {
  id: string | undefined;
  index: number | undefined;
  name: string;
  json: string;
}

/** Assembles tool calls from their deltas. Servers share, omit and change both index and id, so neither is trusted. */
export class ToolCallAssembler {
  readonly #reply: Reply;
  /** The latest call for each id, each index, each pair of them, and for neither. */
  readonly #latest = new Map<string, TrackedCall>();
  #count = 0;

  constructor(reply: Reply) {
    this.#reply = reply;
  }

  get count(): number {
    return this.#count;
  }

  read({ id, index, function: part, extra_content }: CallPiece): void {
    const args = part?.arguments ?? "";
    const json = typeof args === "string" ? args : JSON.stringify(args);
    const piece: Piece = {
      id: id ? String(id) : undefined,
      index: index ?? undefined,
      name: String(part?.name ?? ""),
      json,
    };
    let known = this.#find(piece);
    if (!known && !piece.id && !piece.name && !json) return;
    if (known && continuesName(known, piece)) {
      known.call.block.name += piece.name;
      piece.name = known.call.block.name;
    }
    const echo = known !== undefined && repeatsCall(known, piece);
    if (!known || (!echo && startsAnother(known, piece))) {
      const call = this.#reply.startCall(piece.name || (known?.call.block.name ?? ""), piece.id);
      known = { call, id: piece.id, index: piece.index, namedAgain: false };
      this.#remember(known);
    } else known.namedAgain = !json && (known.namedAgain || piece.name === known.call.block.name);
    known.call.block.name ||= piece.name;
    if (extra_content) known.call.block.thoughtSignature = JSON.stringify(extra_content);
    if (!echo) this.#reply.callArguments(known.call, json);
  }

  #remember(known: TrackedCall): void {
    this.#count++;
    for (const id of [known.id, undefined]) {
      for (const index of [known.index, undefined]) this.#latest.set(keyOf(id, index), known);
    }
  }

  /** The call that this piece would continue. */
  #find({ id, index, name, json }: Piece): TrackedCall | undefined {
    const found = this.#latest.get(keyOf(id, index)) ?? this.#latest.get(keyOf(undefined, index));
    if (found || name) return found;
    // A new index without a name: the server numbers its pieces rather than its calls, unless the name is yet to come.
    const last = this.#latest.get(keyOf(id, undefined));
    return !id && last && opensObject(json) && isWhole(last.call.json) ? undefined : last;
  }
}

function keyOf(id: string | undefined, index: number | undefined): string {
  return `${index ?? ""} ${id ?? ""}`;
}

/** Some servers end a call by sending all of it again. */
function repeatsCall({ call, id }: TrackedCall, piece: Piece): boolean {
  if (!piece.id || !piece.name || !piece.json) return false;
  return piece.id === id && piece.name === call.block.name && piece.json === call.json && isWhole(piece.json);
}

/** A server that gives each call an id would have given one to a new call. */
function continuesName({ call, id }: TrackedCall, piece: Piece): boolean {
  return (
    id !== undefined && !piece.id && !call.json && !piece.json && piece.name !== "" && piece.name !== call.block.name
  );
}

function startsAnother({ call, id, namedAgain }: TrackedCall, piece: Piece): boolean {
  if (!piece.name) return namedAgain && opensObject(piece.json) && isWhole(call.json);
  if (!call.block.name) return false;
  if (piece.name !== call.block.name) return true;
  // A new id may be only that of a new piece, and a brace may be only one in the text of an argument.
  const standsAlone = (): boolean => !piece.json || (isWhole(piece.json) && /^\s*\{\s*"/.test(piece.json));
  if (piece.id && piece.id !== id && standsAlone()) return true;
  return opensObject(piece.json) && isWhole(call.json);
}

function opensObject(json: string): boolean {
  return json.trimStart().startsWith("{");
}

function isWhole(json: string): boolean {
  return tryParseJson(json) !== undefined;
}
