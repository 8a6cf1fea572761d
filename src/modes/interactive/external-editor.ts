import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { decodeInput } from "../../base/text/decode.ts";
import type { TUI } from "../../tui/tui.ts";

/** Hands the terminal to the user's own editor, and returns the text as they saved it. */
export async function editExternally(tui: TUI, command: string, text: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "pinion-"));
  const path = join(folder, "prompt.md");
  try {
    await writeFile(path, text);
    tui.suspend();
    const argument = process.platform === "win32" ? '"%PINION_DRAFT%"' : '"$PINION_DRAFT"';
    const env = { ...process.env, PINION_DRAFT: path };
    const [code, signal] = await once(spawn(`${command} ${argument}`, { shell: true, stdio: "inherit", env }), "exit");
    if (code !== 0)
      throw new UsageError(
        `The editor "${command}" ended with ${signal ?? `code ${code}`}, so the text is as it was. $EDITOR chooses another.`,
      );
    return decodeInput(await readFile(path), path).replace(/\r?\n$/, "");
  } finally {
    tui.start();
    await rm(folder, { recursive: true, force: true });
  }
}
