import { dirname } from "node:path";
import { FileStore } from "../../src/history/file-store.ts";
import { MemoryStore } from "../../src/history/memory-store.ts";
import { readSessionFile } from "../../src/history/session-file.ts";
import { scratch } from "../support/scratch.ts";
import { describeStoreContract } from "./store-contract.ts";

describeStoreContract("the memory store", { create: (header) => new MemoryStore(header), reopen: (store) => store });

describeStoreContract("the file store", {
  create: (header) => FileStore.start(scratch().cwd, header),
  reopen({ path }) {
    const file = readSessionFile(path);
    return new FileStore(path, file.header, dirname(path), file);
  },
});
