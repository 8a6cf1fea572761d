import type { Readable } from "node:stream";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "../../base/errors.ts";
import { parseJson } from "../../base/json/json.ts";
import { MAX_RECORD_BYTES, MEGABYTE } from "../../base/limits.ts";
import { decodeInput } from "../../base/text/decode.ts";
import { LineSplitter } from "../../base/text/lines.ts";

/** What a waiting command costs beyond its text, roughly. */
const BYTES_PER_RECORD = 4096;

/** Each call is handed a function to call once the record has been answered. */
export interface RecordHandlers {
  onRecord(record: unknown, answered: () => void): void;
  onUnreadable(problem: string, answered: () => void): void;
}

/**
 * Reads JSON lines until the input ends. It keeps reading while commands wait, since an abort may be behind them,
 * and pauses only when too much is unanswered.
 */
export function readRecords(input: Readable, { onRecord, onUnreadable }: RecordHandlers): Promise<void> {
  let unanswered = 0;
  const hold = (bytes: number): (() => void) => {
    unanswered += bytes + BYTES_PER_RECORD;
    if (unanswered > 2 * MAX_RECORD_BYTES) input.pause();
    return () => {
      unanswered -= bytes + BYTES_PER_RECORD;
      if (unanswered <= MAX_RECORD_BYTES) input.resume();
    };
  };
  const lines = new LineSplitter({
    onLine(line) {
      let record: unknown;
      try {
        const text = decodeInput(line, "The line");
        if (text.trim() === "") return;
        record = parseJson(text);
      } catch (thrown) {
        return onUnreadable(messageOf(thrown), hold(0));
      }
      onRecord(record, hold(line.length));
    },
    limit: {
      bytes: MAX_RECORD_BYTES,
      onExceeded: () =>
        onUnreadable(`The line is longer than the limit of ${MAX_RECORD_BYTES / MEGABYTE} MB.`, hold(0)),
    },
  });
  const toUtf8 = utf8Transcoder();
  return new Promise((resolve, reject) => {
    input.on("data", (chunk: Buffer) => lines.push(toUtf8(chunk)));
    input.on("error", reject).on("end", () => {
      lines.end();
      resolve();
    });
  });
}

/** A file of commands may be UTF-16, where the byte of LF does not mark the end of a line. */
function utf8Transcoder(): (chunk: Buffer) => Buffer {
  let convert: ((chunk: Buffer) => Buffer) | undefined;
  return (chunk) => {
    if (!convert) {
      const encoding = getBOMEncoding(chunk);
      const decoder = encoding?.startsWith("utf-16") ? new TextDecoder(encoding) : undefined;
      convert = (bytes) => (decoder ? Buffer.from(decoder.decode(bytes, { stream: true })) : bytes);
    }
    return convert(chunk);
  };
}
