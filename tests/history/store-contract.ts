import { describe, expect, test } from "vitest";
import type { SessionHeader } from "../../src/history/entries.ts";
import { createHeader } from "../../src/history/header.ts";
import { SessionManager } from "../../src/history/session-manager.ts";
import type { HistoryStore } from "../../src/history/store.ts";
import { assistant, closing, texts, user } from "./support.ts";

export interface StoreKind {
  create(header: SessionHeader): HistoryStore | Promise<HistoryStore>;
  /** The session as the next program to open it would find it. */
  reopen(store: HistoryStore): HistoryStore | Promise<HistoryStore>;
}

/** What every history store must do. */
export function describeStoreContract(name: string, kind: StoreKind) {
  const manage = (store: HistoryStore) => closing(SessionManager.fromStore(store));
  async function start() {
    const store = await kind.create(createHeader("/project"));
    const session = manage(store);
    const reopen = async () => {
      await session.flush();
      session.close();
      return manage(await kind.reopen(store));
    };
    return { store, session, reopen };
  }

  describe(`${name} keeps the store contract`, () => {
    test("the header, entries, order and branches come back", async () => {
      const { session, reopen } = await start();
      session.appendModelChange("mock", "m1");
      const root = session.appendMessage(user("question"));
      session.appendMessage(assistant("first"));
      session.branch(root);
      session.appendMessage(assistant("second"));
      const again = await reopen();
      expect(again.getHeader()).toEqual(session.getHeader());
      expect(again.getEntries()).toEqual(session.getEntries());
      expect(texts(again)).toEqual(["question", "second"]);
    });

    test("any text survives", async () => {
      const { session, reopen } = await start();
      const text = "NUL \0, half a pair \ud83d, \u2028, \r\n, 总结 😀";
      session.appendMessage(user(text));
      expect(texts(await reopen())).toEqual([text]);
    });

    test("unknown entries and fields survive", async () => {
      const { store, session, reopen } = await start();
      const parentId = session.appendMessage(user("question"));
      const entry = { type: "novel", id: "n", parentId, timestamp: "2025-01-01T00:00:00.000Z", read: { deep: [null] } };
      store.append(entry);
      expect((await reopen()).getEntry("n")).toEqual(entry);
    });

    test("an append after close is kept", async () => {
      const { session, reopen } = await start();
      session.appendMessage(user("one"));
      await session.flush();
      session.close();
      session.appendMessage(user("two"));
      expect(texts(await reopen())).toEqual(["one", "two"]);
    });

    test("a session that is started from it is separate", async () => {
      const { store, session, reopen } = await start();
      session.appendMessage(user("shared"));
      const next = store.startSession(createHeader("/project"), session.getEntries());
      const fork = manage(next);
      fork.appendMessage(user("only in the fork"));
      await fork.flush();
      fork.close();
      expect(texts(manage(await kind.reopen(next)))).toEqual(["shared", "only in the fork"]);
      expect(texts(await reopen())).toEqual(["shared"]);
    });
  });
}
