import { Listeners } from "../base/async/listeners.ts";
import type { EventBus } from "./types.ts";

export interface EventBusController extends EventBus {
  clear(): void;
}

/** Channels between extensions, and between them and their host. */
export function createEventBus(): EventBusController {
  const listeners = new Listeners<[string, unknown]>();
  return {
    emit: (channel, data) => listeners.notify(channel, data),
    on: (wanted, handler) => listeners.add((channel, data) => channel === wanted && handler(data)),
    clear: () => listeners.clear(),
  };
}
