// Reads git's index, whose format is in gitformat-index(5). As text from `git ls-files`, it takes longer than `git status`.
import type { Stats } from "node:fs";
import { nameOf, parentOf, type TreePath } from "./types.ts";

const HEADER_BYTES = 12;
const FIELD = { ctime: 0, mtime: 8, inode: 20, mode: 24, size: 36, id: 40 };
/** Set in the mode of a submodule, and in that of a folder which a sparse index does not spell out. */
const FOLDER_BIT = 0o040000;
const EXTENDED_FLAG = 0x4000;
/** The other bits mark a conflict, or an entry that git does not compare with its file. */
const NAME_LENGTH_BITS = 0x0fff;
/** How far two doubles for one time may differ. */
const ROUNDING_MS = 0.001;

export interface IndexLayout {
  /** The length of an object's id. */
  idBytes: number;
  /** The path from the repository's root to the working folder, with a last slash. */
  prefix: TreePath;
}

/** The index's entries below the working folder. Each is known by its row, so that none needs an object. */
export class GitIndex {
  readonly bytes: Buffer;
  readonly layout: IndexLayout;
  /** The rows of the files that lie directly in each folder. */
  readonly folders = new Map<TreePath, number[]>();
  /** By row. */
  readonly paths: TreePath[] = [];
  /** Some entries stand for whole folders. */
  readonly hidesFiles: boolean = false;
  readonly #offsets: number[] = [];
  readonly #view: DataView;
  readonly #names = new Map<TreePath, Map<string, number>>();

  constructor(bytes: Buffer, layout: IndexLayout) {
    this.bytes = bytes;
    this.layout = layout;
    const { idBytes, prefix } = layout;
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#view = view;
    const text = bytes.toString("latin1");
    const isCompressed = view.getUint32(4) === 4;
    let [path, folder, rows] = ["", "/", [] as number[]];
    for (let left = view.getUint32(8), at = HEADER_BYTES; left > 0; left--) {
      const flagsAt = at + FIELD.id + idBytes;
      let start = flagsAt + (view.getUint16(flagsAt) & EXTENDED_FLAG ? 4 : 2);
      let kept = "";
      if (isCompressed) {
        let dropped = view.getUint8(start) & 0x7f;
        while (view.getUint8(start++) & 0x80) dropped = ((dropped + 1) << 7) | (view.getUint8(start) & 0x7f);
        kept = path.slice(0, path.length - dropped);
      }
      const end = text.indexOf("\0", start);
      if (end < 0) throw new RangeError("The index is damaged.");
      path = kept + text.slice(start, end);
      if (path.startsWith(prefix)) {
        const below = path.slice(prefix.length);
        // Entries are sorted, so most lie in the folder of the one before.
        if (parentOf(below) !== folder) {
          folder = parentOf(below);
          rows = this.folders.get(folder) ?? [];
          this.folders.set(folder, rows);
        }
        rows.push(this.paths.push(below) - 1);
        this.#offsets.push(at);
      }
      this.hidesFiles ||= (view.getUint32(at + FIELD.mode) & FOLDER_BIT) !== 0;
      at = isCompressed ? end + 1 : at + ((end - at + 8) & ~7);
    }
  }

  rowOf(path: TreePath): number | undefined {
    return this.rowsByName(parentOf(path))?.get(nameOf(path));
  }

  rowsByName(folder: TreePath): ReadonlyMap<string, number> | undefined {
    const rows = this.folders.get(folder);
    if (rows && !this.#names.has(folder)) {
      const names = new Map<string, number>();
      for (const row of rows) names.set(nameOf(this.paths[row] ?? ""), row);
      this.#names.set(folder, names);
    }
    return this.#names.get(folder);
  }

  /** Whether the row's times and size are those that the file had when it held the row's blob. */
  describesFile(row: number): boolean {
    return this.#view.getUint16(this.#at(row, "id") + this.layout.idBytes) <= NAME_LENGTH_BITS;
  }

  /** Whether git saw this very file, as it is now. A file keeps its times when its folder takes another's place. */
  matches(row: number, { ino, size, ctimeMs }: Pick<Stats, "ino" | "size" | "ctimeMs">): boolean {
    const isSameTime = Math.abs(ctimeMs - this.timeMs(row, "ctime")) <= ROUNDING_MS;
    return isSameTime && size === this.size(row) && ino >>> 0 === this.#view.getUint32(this.#at(row, "inode"));
  }

  id(row: number): string {
    const at = this.#at(row, "id");
    return this.bytes.toString("hex", at, at + this.layout.idBytes);
  }

  size(row: number): number {
    return this.#view.getUint32(this.#at(row, "size"));
  }

  timeMs(row: number, field: "ctime" | "mtime"): number {
    const at = this.#at(row, field);
    return this.#view.getUint32(at) * 1000 + this.#view.getUint32(at + 4) / 1e6;
  }

  #at(row: number, field: keyof typeof FIELD): number {
    return (this.#offsets[row] ?? 0) + FIELD[field];
  }
}
