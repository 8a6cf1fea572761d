import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/** Serves on a free port of loopback, and gives the address. */
export async function listen(handle) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

export async function until(probe) {
  while (!(await probe())) await sleep(10);
}

/** Writes bytes so that a reader gets each character of several bytes in pieces. */
export async function writeSplit(stream, bytes) {
  let start = 0;
  for (const [index, byte] of bytes.entries()) {
    if (byte < 0x80) continue;
    stream.write(bytes.subarray(start, index + 1));
    start = index + 1;
    await sleep(2);
  }
  stream.write(bytes.subarray(start));
}

/** Unlike `readline`, it splits on LF only. */
export async function* lines(stream) {
  let rest = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const parts = chunk.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop();
    yield* parts;
  }
}
