import { expect, test } from "vitest";
import { showProgress } from "../../src/models/local/progress.ts";

function watchDownload(isTTY: boolean, from: number) {
  let output = "";
  const show = showProgress({ isTTY, write: (text) => (output += text) });
  for (let receivedBytes = from; receivedBytes <= 2.5e9; receivedBytes += 1e6)
    show({ type: "download", name: "a\x1b[2J.gguf", folder: "/models", receivedBytes, totalBytes: 2.5e9 });
  return output;
}

test("a log gets the size, then a few plain lines", () => {
  expect(watchDownload(false, 1e9)).toBe(
    "Downloading a.gguf (2.5 GB, from 40%) into /models\n50% of 2.5 GB\n75% of 2.5 GB\n100% of 2.5 GB\n",
  );
});

test("a terminal gets the size, then a bar on one line", () => {
  const [size, bar, ...rest] = watchDownload(true, 0).split("\n");
  expect([size, rest]).toEqual(["Downloading a.gguf (2.5 GB) into /models", [""]]);
  expect(bar).toContain("[############------------] 50% of 2.5 GB\r");
});
