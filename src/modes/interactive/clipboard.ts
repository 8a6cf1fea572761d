import { execFile } from "node:child_process";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { UsageError } from "../../base/errors.ts";
import { MAX_RECORD_BYTES } from "../../base/limits.ts";
import { detectImageType } from "../../tools/image.ts";

const TIMEOUT_MS = 3000;

/** The clipboard's text or, for an image, the path of a file that holds it. */
export async function readClipboard(): Promise<string> {
  const options = { encoding: "buffer", timeout: TIMEOUT_MS, maxBuffer: MAX_RECORD_BYTES } as const;
  for (const [command = "", ...args] of readers(process.env).map((line) => line.split(" "))) {
    const bytes = (await promisify(execFile)(command, args, options).catch(() => undefined))?.stdout;
    if (!bytes?.length) continue;
    const type = detectImageType(bytes);
    if (!type) return bytes.toString();
    const path = join(await mkdtemp(join(tmpdir(), "pinion-")), type.replace("/", "."));
    await writeFile(path, bytes);
    return `"${path}" `;
  }
  throw new UsageError(
    "Nothing could be read from the clipboard. Use the terminal's own paste, or type an image's path.",
  );
}

function readers(env: NodeJS.ProcessEnv): string[] {
  if (process.platform === "darwin") return ["pngpaste -", "pbpaste"];
  if (env.WAYLAND_DISPLAY) return ["wl-paste --type image/png", "wl-paste --no-newline"];
  return env.DISPLAY ? ["xclip -selection clipboard -o -t image/png", "xclip -selection clipboard -o"] : [];
}
