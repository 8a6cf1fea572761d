import { existsSync, statSync } from "node:fs";
import { keepCompiledCode } from "../base/code-cache/save.ts";
import { ExitCode, UsageError } from "../base/errors.ts";
import { isFolder } from "../base/fs/is-folder.ts";
import { VERSION } from "../base/version.ts";
import { resolvePath } from "../config/paths.ts";
import { findSession, SessionManager } from "../history/session-manager.ts";
import { noModelError } from "../models/initial-model.ts";
import { showProgress } from "../models/local/progress.ts";
import { ModelRuntime } from "../models/model-runtime.ts";
import { runRpcMode } from "../modes/lazy-rpc.ts";
import { print, report } from "../modes/output.ts";
import { type PrintModeOptions, runPrintMode } from "../modes/print/print-mode.ts";
import { watchSignals } from "../modes/signals.ts";
import type { AgentSessionRuntime } from "../sdk/session-runtime.ts";
import { type Arguments, parseArguments, takeFlagWords } from "./arguments.ts";
import type { Flag, Flags } from "./flags.ts";
import { guardProcess } from "./process-guard.ts";
import { readPromptInput } from "./prompt-input.ts";
import { withRecording } from "./recording.ts";
import {
  extensionFlagsOf,
  loadExtensionFlags,
  mayHaveExtensionFlag,
  type ServiceSource,
  serviceSource,
} from "./services.ts";
import { startRuntime } from "./start-runtime.ts";
import { findSubcommand } from "./subcommands/index.ts";

/** Runs one command line, and returns its exit code. */
export async function main(argv: string[]): Promise<number> {
  const subcommand = findSubcommand(argv);
  const args = subcommand ? { flags: subcommand.flags, messages: [], files: [] } : parseBeforeLoading(argv);
  const { flags } = args;
  if (flags.version) return printed(`${VERSION}\n`);
  enterFolder(args.hasUnknownFlags ? await folderUnlessYielded(argv, flags) : flags.cwd);
  if (flags.help) return printed(await help(flags));
  checkFolders(flags, !subcommand);
  exportToChildren(flags);
  if (subcommand) return subcommand.run();
  if (flags.export !== undefined) return printed(`${await exportSession(flags.export, args)}\n`);

  guardProcess();
  keepCompiledCode();
  if (flags.mode === "acp" && flags["list-models"] === undefined) return (await import("./acp.ts")).runAcp(argv, args);
  let showDownload: ReturnType<typeof showProgress> | undefined;
  const modelRuntime = await ModelRuntime.create({
    tracePath: flags.trace && resolvePath(flags.trace, "."),
    onLocalProgress(progress) {
      showDownload ??= showProgress(process.stderr);
      showDownload(progress);
    },
  });
  const terminal = opensTerminal(flags) ? await import("./terminal.ts") : undefined;
  const trust = terminal && new terminal.TrustQuestions();
  const source = await serviceSource(flags, modelRuntime, trust);
  const needsExtensions = args.hasUnknownFlags || flags["list-models"] !== undefined;
  const whole = needsExtensions ? parseArguments(argv, await loadExtensionFlags(source)) : args;
  if (flags["list-models"] !== undefined) {
    const { modelTable } = await import("./list-models.ts");
    return printed(modelTable(modelRuntime.getAvailableSnapshot(), flags["list-models"]));
  }
  if (whole.flags.patch !== undefined && (terminal || flags.mode === "rpc"))
    throw new UsageError('--patch needs -p or --mode json. Elsewhere, use "pinion diff" or the command get_diff.');
  const run = (args: Arguments): Promise<number> =>
    terminal && trust ? terminal.runTerminal(args, source, trust) : runMode(args, source);
  return withRecording(modelRuntime, whole.flags, async () =>
    whole.flags.worktree ? (await import("./worktree.ts")).runInWorktree(whole, source, run) : run(whole),
  );
}

/** With `hasUnknownFlags`, the values of those flags are among the messages, until the extensions are loaded. */
function parseBeforeLoading(argv: string[]): Arguments {
  const args = parseArguments(argv);
  // These two load no extension, so this parse is the last.
  const loadsNothing = args.flags.version || args.flags.export !== undefined;
  return args.hasUnknownFlags && loadsNothing ? parseArguments(argv, {}) : args;
}

/** The folder of `--cwd`, unless an extension that would be loaded without that flag has its name. */
async function folderUnlessYielded(argv: string[], flags: Flags): Promise<string | undefined> {
  const { words } = takeFlagWords(argv, "cwd");
  if (words.length === 0) return undefined;
  // `--approve` is meant for the other folder, and a prompt's pipe can be read only once.
  const { extension, "no-extensions": noExtensions, "no-approve": noApprove, "agent-dir": agentDir, offline } = flags;
  const loading = { extension, "no-extensions": noExtensions, "no-approve": noApprove, "agent-dir": agentDir, offline };
  exportToChildren(loading);
  const mayYield = await mayHaveExtensionFlag(loading, "cwd").catch(() => false);
  const ofExtensions = mayYield
    ? await findExtensionFlags({ ...loading, "no-mcp": true, "no-context-files": true })
    : {};
  return "cwd" in ofExtensions ? undefined : parseArguments(words, {}).flags.cwd;
}

function enterFolder(folder: string | undefined): void {
  if (folder === undefined) return;
  const path = resolvePath(folder, ".");
  if (!existsSync(path) || !statSync(path).isDirectory())
    throw new UsageError(`--cwd must be a folder, and ${path} ${existsSync(path) ? "is a file" : "does not exist"}.`);
  process.chdir(path);
  process.env.PWD = process.cwd();
}

function opensTerminal(flags: Flags): boolean {
  if ((flags.print ?? flags.mode ?? flags["output-schema"] ?? flags["list-models"]) !== undefined) return false;
  const { isatty } = process.getBuiltinModule("node:tty");
  return isatty(0) && isatty(1);
}

async function help(flags: Flags): Promise<string> {
  const { helpText } = await import("./help.ts");
  return helpText(await findExtensionFlags(flags));
}

/** It never rejects, since the help is for a user whose set-up is broken too. */
async function findExtensionFlags(flags: Flags): Promise<Record<string, Flag>> {
  guardProcess();
  exportToChildren(flags);
  const findFlags = async (): Promise<Record<string, Flag>> => {
    const source = await serviceSource(flags, new ModelRuntime());
    return extensionFlagsOf(await source.preview());
  };
  return findFlags().catch(() => ({}));
}

async function runMode(args: Arguments, source: ServiceSource): Promise<number> {
  const { mode = "text" } = args.flags;
  if (mode === "rpc" && args.files.length + args.messages.length > 0) {
    throw new UsageError("--mode rpc takes no prompt or @file. Send a prompt command on stdin.");
  }
  if (args.flags.resume) throw new UsageError("--resume needs the terminal interface. Use --continue or --session.");
  // Until a mode takes over there is nothing to save.
  const signals = watchSignals(() => process.exit(signals.exitCode));
  const runtime = await startRuntime(args, source);
  for (const diagnostic of runtime.takeUnreportedDiagnostics()) report(diagnostic);
  const prompts = (mode === "text" || mode === "json") && { ...(await preparePrompts(args, runtime)), mode };
  signals.stop();
  return prompts ? runPrintMode(runtime, prompts) : runRpcMode(runtime);
}

async function preparePrompts(
  args: Arguments,
  { session }: AgentSessionRuntime,
): Promise<Omit<PrintModeOptions, "mode">> {
  if (!session.model) throw noModelError(session.modelRuntime);
  const { autoResize } = session.settingsManager.current.images;
  const input = await readPromptInput(args, process.cwd(), autoResize, session.canContinue);
  const continues = !input.initialMessage;
  if (continues && !session.canContinue) {
    const missing = args.flags.continue ? "no prompt, and no unfinished run to continue" : "no prompt";
    throw new UsageError(`There is ${missing}. Give one as in pinion -p "…", or pipe it in.`);
  }
  // A download is no part of the run, so it does not count against --max-time.
  await session.modelRuntime.prepare(session.model);
  return { ...input, continues, patch: args.flags.patch };
}

async function exportSession(reference: string, { flags, messages, files }: Arguments): Promise<string> {
  const [outputPath, extra = files[0] && `@${files[0]}`] = messages;
  if (extra !== undefined)
    throw new UsageError(`--export takes a session and one file to write, so "${extra}" is too much.`);
  const { exportHtml } = await import("../export/html.ts");
  const history = SessionManager.open(findSession(reference, process.cwd(), flags["session-dir"]).path);
  const path = await exportHtml(history, outputPath, process.cwd());
  for (const message of history.takeWarnings()) report({ type: "warning", message });
  return path;
}

function checkFolders(flags: Flags, expectsAgentDir: boolean): void {
  for (const name of ["agent-dir", "session-dir"] as const) {
    const path = flags[name] && resolvePath(flags[name], ".");
    if (!path || isFolder(path)) continue;
    if (existsSync(path)) throw new UsageError(`--${name} must be a folder, and ${path} is a file.`);
    if (name === "agent-dir" && expectsAgentDir)
      report({ type: "warning", message: `${path} does not exist, so there are no settings or keys.` });
  }
}

/** The model's commands may start this program or Pi again, and should find the same set-up. */
function exportToChildren(flags: Flags): void {
  Object.assign(process.env, { AI_AGENT: "pi", PI_CODING_AGENT: "true" });
  if (flags["agent-dir"]) process.env.PI_CODING_AGENT_DIR = resolvePath(flags["agent-dir"], ".");
  if (flags.offline) process.env.PI_OFFLINE = "1";
  // For npm and MCP servers, since Node does not read SSL_CERT_FILE.
  const authorities = process.env.SSL_CERT_FILE;
  if (authorities && existsSync(authorities)) process.env.NODE_EXTRA_CA_CERTS ||= resolvePath(authorities, ".");
}

async function printed(text: string): Promise<number> {
  await print(text);
  return ExitCode.done;
}
