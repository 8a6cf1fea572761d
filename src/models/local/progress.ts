import { stripControls } from "../../base/text/terminal-text.ts";

/** What the first use of a local model is busy with. A download's first report comes before its first byte. */
export type LocalProgress =
  | { type: "install"; name: string; folder: string }
  | { type: "wait"; name: string }
  | { type: "download"; name: string; folder: string; receivedBytes: number; totalBytes: number };

type Download = Extract<LocalProgress, { type: "download" }>;

const BAR_WIDTH = 24;
const PERCENT_PER_PLAIN_LINE = 25;

/** Draws a bar on a terminal, and writes a few plain lines anywhere else. */
export function showProgress(stream: NodeJS.WriteStream): (progress: LocalProgress) => void {
  const say = (line: string): boolean => stream.write(`${stripControls(line)}\n`);
  let shown: { name: string; step: number } | undefined;

  function showDownload({ name, folder, receivedBytes, totalBytes }: Download): void {
    const percent = Math.floor((100 * receivedBytes) / totalBytes);
    const step = stream.isTTY
      ? Math.floor((1000 * receivedBytes) / totalBytes)
      : Math.floor(percent / PERCENT_PER_PLAIN_LINE);
    if (shown?.name !== name) {
      const resumed = receivedBytes > 0 ? `, from ${percent}%` : "";
      say(`Downloading ${name} (${formatBytes(totalBytes)}${resumed}) into ${folder}`);
    } else if (step !== shown.step) {
      const figures = `${percent}% of ${formatBytes(totalBytes)}`;
      // The cursor rests at the start of the line, so that an error overwrites the bar instead of trailing it.
      if (stream.isTTY) stream.write(`\x1b[K${bar(percent)} ${figures}${percent === 100 ? "\n" : "\r"}`);
      else say(figures);
    }
    shown = percent === 100 ? undefined : { name, step };
  }

  return (progress) => {
    if (progress.type === "download") showDownload(progress);
    else if (progress.type === "wait") say(`Waiting for another process to download ${progress.name}`);
    else say(`Installing ${progress.name} (about 100 MB) into ${progress.folder}`);
  };
}

function bar(percent: number): string {
  return `[${"#".repeat(Math.floor((percent * BAR_WIDTH) / 100)).padEnd(BAR_WIDTH, "-")}]`;
}

function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}
