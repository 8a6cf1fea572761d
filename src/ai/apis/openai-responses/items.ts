import type { ResponseOutputItem } from "openai/resources/responses/responses";
import { groupedBy } from "../../../base/group.ts";
import type { StreamedCall } from "../../stream/streamed-call.ts";
import type { TextContent, ThinkingContent } from "../../types/messages.ts";

type ItemType = ResponseOutputItem["type"];
type Id = string | null | undefined;

/** One item of a response's output, as far as it has come. */
export interface Item {
  type: ItemType;
  id: Id;
  /** What has been passed on of the item's text. */
  text: string;
  call?: StreamedCall;
  thought?: ThinkingContent;
  said?: TextContent;
}

/** Tells which item an event is about. Servers share, omit and change both index and id, so neither is trusted alone. */
export class Items {
  readonly #all: Item[] = [];
  readonly #open = new Set<Item>();
  /** For each type, the latest item with each index, each id, each pair of them, and neither. */
  readonly #latest = new Map<string, Item>();

  add(output: ResponseOutputItem, index?: number): Item {
    return this.#add(output.type, index, idsOf(output));
  }

  /** The item that a delta continues. */
  continued(type: ItemType, { output_index: index, item_id: id }: { output_index?: number; item_id?: Id }): Item {
    return this.#named(type, index, id) ?? this.#ifOpen(type, index) ?? this.#add(type, index, [id]);
  }

  /** The item that `output` is the finished form of. */
  finished(output: ResponseOutputItem, index: number | undefined): Item {
    const { type } = output;
    const named = this.#named(type, index, idsOf(output).find(Boolean));
    if (named) return named;
    if (index !== undefined) return this.#ifOpen(type, index) ?? this.add(output, index);
    for (const item of this.#open) if (item.type === type) return item;
    return this.add(output);
  }

  /** Pairs the items of the last event with the streamed ones, by id and else in order. */
  paired(outputs: ResponseOutputItem[]): [Item, ResponseOutputItem][] {
    const named = outputs.map((output) => this.#named(output.type, undefined, idsOf(output).find(Boolean)));
    const taken = new Set(named);
    const others = groupedBy(this.#all.filter((item) => !taken.has(item)).reverse(), ({ type }) => type);
    const nothingCame = this.#all.length === 0;
    const noTextCame = !this.#all.some(({ type, text }) => type === "message" && text);
    return outputs.flatMap((output, at) => {
      const { type } = output;
      // Any other item would repeat what was streamed, or come too late for its place.
      const mayBeNew = nothingCame || type === "function_call" || (type === "message" && noTextCame);
      const item = named[at] ?? others.get(type)?.pop() ?? (mayBeNew && this.add(output));
      return item ? [[item, output]] : [];
    });
  }

  /** False if the item had ended before. */
  end(item: Item): boolean {
    return this.#open.delete(item);
  }

  #add(type: ItemType, index: number | undefined, ids: Id[]): Item {
    const item: Item = { type, id: ids.at(-1), text: "" };
    this.#all.push(item);
    this.#open.add(item);
    for (const id of [...ids, undefined]) {
      for (const place of [index, undefined]) this.#latest.set(keyOf(type, place, id), item);
    }
    return item;
  }

  #named(type: ItemType, index: number | undefined, id: Id): Item | undefined {
    if (!id) return undefined;
    const exact = this.#latest.get(keyOf(type, index, id));
    if (exact || index === undefined) return exact;
    return this.#ifOpen(type, index) ?? this.#ifOpen(type, undefined, id);
  }

  #ifOpen(type: ItemType, index: number | undefined, id?: Id): Item | undefined {
    const item = this.#latest.get(keyOf(type, index, id));
    return item && this.#open.has(item) ? item : undefined;
  }
}

/** llama.cpp gives a call only its `call_id`. */
function idsOf(output: ResponseOutputItem): Id[] {
  return output.type === "function_call" ? [output.call_id, output.id] : [output.id];
}

function keyOf(type: ItemType, index: number | undefined, id: Id): string {
  return `${type} ${index ?? ""} ${id ?? ""}`;
}
