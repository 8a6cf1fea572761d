import { UsageError } from "../base/errors.ts";
import { MAX_RECORD_BYTES } from "../base/limits.ts";

type Program = [command: string, ...args: string[]];

const TIMEOUT_MS = 3000;
/** Terminals drop a longer sequence silently. */
const MAX_OSC_52_LENGTH = 100_000;

/** Copies with the system's program or, where none works, asks the terminal to. Returns which it was. */
export async function copyVia(
  text: string,
  terminal: { write(data: string): unknown } | undefined,
): Promise<"system" | "terminal"> {
  for (const program of writers(process.env)) if (await feed(program, text)) return "system";
  if (!terminal) throw new UsageError("There is no clipboard program here, and no terminal to copy through.");
  const encoded = Buffer.from(text).toString("base64");
  if (encoded.length > MAX_OSC_52_LENGTH)
    throw new UsageError("That is too long to copy through the terminal. Use /export.");
  terminal.write(`\x1b]52;c;${encoded}\x07`);
  return "terminal";
}

export async function copyToClipboard(text: string): Promise<void> {
  await copyVia(text, process.stdout.isTTY ? process.stdout : undefined);
}

/** What the clipboard holds: an image's bytes if it has one, or else its text's. */
export async function readClipboard(): Promise<Buffer> {
  const run = process.getBuiltinModule("node:util").promisify(process.getBuiltinModule("node:child_process").execFile);
  const options = { encoding: "buffer", timeout: TIMEOUT_MS, maxBuffer: MAX_RECORD_BYTES } as const;
  for (const [command, ...args] of readers(process.env)) {
    const bytes = (await run(command, args, options).catch(() => undefined))?.stdout;
    if (bytes?.length) return bytes;
  }
  throw new UsageError(
    "Nothing could be read from the clipboard. Use the terminal's own paste, or type an image's path.",
  );
}

function readers(env: NodeJS.ProcessEnv): Program[] {
  const xclip: Program = ["xclip", "-selection", "clipboard", "-o"];
  const x11: Program[] = env.DISPLAY ? [[...xclip, "-t", "image/png"], xclip] : [];
  if (env.SSH_CONNECTION) return x11;
  if (process.platform === "darwin") return [["pngpaste", "-"], ["pbpaste"]];
  return env.WAYLAND_DISPLAY ? [["wl-paste", "--type", "image/png"], ["wl-paste", "--no-newline"], ...x11] : x11;
}

function writers(env: NodeJS.ProcessEnv): Program[] {
  const x11: Program[] = env.DISPLAY
    ? [
        ["xclip", "-selection", "clipboard"],
        ["xsel", "--clipboard", "--input"],
      ]
    : [];
  // Over SSH this machine's clipboard is not the user's, though a forwarded display is.
  if (env.SSH_CONNECTION) return x11;
  if (process.platform === "darwin") return [["pbcopy"]];
  // clip.exe reads in the console's code page, and would garble UTF-8.
  const fromStdin = "[Console]::InputEncoding = [Text.Encoding]::UTF8; Set-Clipboard ([Console]::In.ReadToEnd())";
  if (process.platform === "win32" || env.WSL_DISTRO_NAME)
    return [["powershell.exe", "-NoProfile", "-Command", fromStdin]];
  if (env.TERMUX_VERSION) return [["termux-clipboard-set"]];
  return env.WAYLAND_DISPLAY ? [["wl-copy"], ...x11] : x11;
}

function feed([command, ...args]: Program, text: string): Promise<boolean> {
  return new Promise((resolve) => {
    const child = process.getBuiltinModule("node:child_process").spawn(command, args, {
      stdio: ["pipe", "ignore", "ignore"],
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0));
    child.stdin.on("error", () => resolve(false)).end(text);
  });
}
