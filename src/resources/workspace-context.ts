// What the model is told about a project that is reached through a `Workspace`, and may be on another machine.
import { join, relative, sep } from "node:path";
import type { Diagnostic } from "../base/diagnostic.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { selfAndAncestors } from "../config/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { CONTEXT_FILE_NAMES } from "./context-files.ts";
import { formatEnvironment } from "./environment.ts";
import { branchOf } from "./git-repository.ts";
import { decodeInstructions, type InstructionFile, MAX_INSTRUCTION_BYTES } from "./instruction-file.ts";

/** Telling a folder from a file takes a call for each. */
const MAX_LISTED = 200;

/**
 * The context files from the root down to `cwd`, or that of one subfolder. Their `@path` imports are not followed: a
 * workspace cannot say where a link leads, so an import could not be kept inside the project.
 */
export async function loadContextFiles(
  { workspace, cwd, subfolder }: { workspace: Workspace; cwd: string; subfolder?: string },
  diagnostics: Diagnostic[],
): Promise<InstructionFile[]> {
  if (subfolder && relative(cwd, subfolder).split(sep).includes("node_modules")) return [];
  const files = (subfolder ? [subfolder] : selfAndAncestors(cwd).reverse()).map(async (folder) => {
    const names = await workspace.readdir(folder).catch((): string[] => []);
    for (const path of CONTEXT_FILE_NAMES.filter((name) => names.includes(name)).map((name) => join(folder, name))) {
      try {
        return { path, content: await readText(workspace, path) };
      } catch (thrown) {
        diagnostics.push({ type: "warning", message: `Instructions not used: ${messageOf(thrown)}` });
      }
    }
    return [];
  });
  return (await Promise.all(files)).flat().filter(({ content }) => content.trim());
}

export async function describeWorkspace(workspace: Workspace, cwd: string): Promise<string> {
  const names = await workspace.readdir(cwd).catch(() => undefined);
  const entries = names
    ?.sort()
    .slice(0, MAX_LISTED)
    .map(async (name) => {
      const info = await workspace.stat(join(cwd, name)).catch(() => undefined);
      return { name, isDirectory: () => info?.kind === "directory" };
    });
  const head = await readText(workspace, join(cwd, ".git", "HEAD")).catch(() => undefined);
  return formatEnvironment(entries && (await Promise.all(entries)), branchOf(head));
}

async function readText(workspace: Workspace, path: string): Promise<string> {
  const info = await workspace.stat(path);
  if (info?.kind !== "file" || info.size > MAX_INSTRUCTION_BYTES)
    throw new UsageError(`${path} is not a regular file of at most 1 MB.`);
  const chunks: Uint8Array[] = [];
  for await (const chunk of workspace.read(path)) chunks.push(chunk);
  return decodeInstructions(Buffer.concat(chunks), path);
}
