import { createInterface } from "node:readline";
import { UsageError } from "../../base/errors.ts";
import { decodeInput } from "../../base/text/decode.ts";

const MAX_BYTES = 64 * 1024;

/** A line typed with no echo, or all that is piped in. */
export function readSecret(label: string): Promise<string> {
  return process.stdin.isTTY ? typed(label) : piped();
}

function typed(label: string): Promise<string> {
  // With no output to echo to, the line editor shows nothing.
  const editor = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`${label}: `);
  return new Promise<string>((resolve) => {
    editor.on("line", resolve).on("close", () => resolve(""));
    editor.on("SIGINT", () => {
      editor.close();
      process.kill(process.pid, "SIGINT");
    });
  }).finally(() => {
    editor.close();
    process.stderr.write("\n");
  });
}

async function piped(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const part of process.stdin) {
    bytes = Buffer.concat([bytes, part]);
    if (bytes.length > MAX_BYTES) throw new UsageError("The input is too long to be a key. Pipe in the key alone.");
  }
  return decodeInput(bytes, "stdin");
}
