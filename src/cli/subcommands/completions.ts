import { ExitCode, UsageError } from "../../base/errors.ts";
import { stripControls } from "../../base/text/terminal-text.ts";
import { fullName } from "../../models/model-name.ts";
import { ModelRuntime } from "../../models/model-runtime.ts";
import { print } from "../../modes/output.ts";
import { takeFlagWords } from "../arguments.ts";
import { FLAGS, type Flag } from "../flags.ts";
import type { Subcommand, SubcommandModule } from "./subcommand.ts";

/** It is given the table, since the table lists it. */
export function completing(subcommands: Record<string, Subcommand>): SubcommandModule {
  return { run: (args) => run(subcommands, args), flagsOf: () => ({}) };
}

async function run(subcommands: Record<string, Subcommand>, [shell = "", ...rest]: string[]): Promise<number> {
  const script = Object.hasOwn(SCRIPTS, shell) && rest.length === 0 && SCRIPTS[shell];
  if (script) await print(script);
  else if (shell === "--") await print(await answer(subcommands, rest));
  else throw new UsageError(`"pinion completions" takes one shell: ${Object.keys(SCRIPTS).join(", ")}.`);
  return ExitCode.done;
}

/** What the scripts ask for at each Tab. The last word is the one being typed. */
async function answer(subcommands: Record<string, Subcommand>, words: string[]): Promise<string> {
  const found = await suggest(subcommands, words.slice(0, -1), words.at(-1) ?? "");
  const rows = found.kind === "words" ? [["words", ""], ...found.words] : [[found.kind, found.kept]];
  return stripControls(rows.map((row) => `${row.join("\t")}\n`).join(""));
}

type Word = [text: string, doc: string];

/** Paths are left to the shell, which knows its own quoting. `kept` is what stands before the path, such as `@`. */
type Suggestions = { kind: "words"; words: Word[] } | { kind: "files" | "folders"; kept: string };

/** What `typed` may become, after the arguments `before` it. */
async function suggest(subcommands: Record<string, Subcommand>, before: string[], typed: string): Promise<Suggestions> {
  const line = withoutFolderFlags(before);
  const [name = "", verb] = line;
  const subcommand = Object.hasOwn(subcommands, name) ? subcommands[name] : undefined;
  const flags = subcommand
    ? { ...flagsNamed("agent-dir", "cwd", "help"), ...(await subcommand.load()).flagsOf(verb) }
    : FLAGS;
  const flagOf = (spelling?: string): [string, Flag] | undefined =>
    Object.entries(flags).find(
      ([long, { short, value }]) => value && (spelling === `--${long}` || (short && spelling === `-${short}`)),
    );

  if (before.includes("--")) return { kind: "files", kept: typed.startsWith("@") ? "@" : "" };
  const awaited = flagOf(before.at(-1));
  if (awaited) return valuesOf(...awaited, "", typed);
  const [, spelling] = /^(--[\w-]+)=/.exec(typed) ?? [];
  const joined = flagOf(spelling);
  if (joined) return valuesOf(...joined, `${spelling}=`, typed);
  if (typed.startsWith("-")) return matching(typed, Object.entries(flags).flatMap(spellingsOf));

  if (subcommand) return argumentsOf(subcommand.usage, verb, typed);
  if (typed.startsWith("@")) return { kind: "files", kept: "@" };
  const names = Object.entries(subcommands).map(([name, { usage }]): Word => [name, summaryOf(usage)]);
  return matching(typed, line.length === 0 ? names : []);
}

/** The words that follow a subcommand's name, such as `login`, with what each does. */
export function verbsOf(usage: Record<string, string>): Word[] {
  const forms = Object.entries(usage).flatMap(([form, doc]): Word[] => {
    const verb = /^[a-z][\w-]*/.exec(form)?.[0];
    return verb ? [[verb, doc]] : [];
  });
  return forms.filter(([verb], at) => forms.findIndex(([other]) => other === verb) === at);
}

function summaryOf(usage: Record<string, string>): string {
  const verbs = verbsOf(usage).map(([verb]) => verb);
  return verbs.join(", ") || (Object.values(usage)[0] ?? "");
}

async function argumentsOf(
  usage: Record<string, string>,
  verb: string | undefined,
  typed: string,
): Promise<Suggestions> {
  const verbs = verbsOf(usage);
  if (verbs.length > 0 && verb === undefined) return matching(typed, verbs);
  const form = Object.keys(usage).find((form) => verbs.length === 0 || form.startsWith(`${verb} `)) ?? "";
  const value = /<(\w+)>/.exec(form)?.[1] ?? "";
  return valuesOf(value, { value, doc: "" }, "", typed);
}

async function valuesOf(
  name: string,
  { value = "", choices }: Flag,
  kept: string,
  typed: string,
): Promise<Suggestions> {
  if (value === "dir") return { kind: "folders", kept };
  if (/file|path|source/.test(value)) return { kind: "files", kept };
  const values = choices ?? (await knownNames(name));
  return matching(
    typed,
    values.map((value) => [kept + value, ""]),
  );
}

async function knownNames(kind: string): Promise<string[]> {
  if (kind !== "model" && kind !== "provider") return [];
  const runtime = await ModelRuntime.create();
  return kind === "provider"
    ? runtime.getProviders().map(({ id }) => id)
    : ["local", ...runtime.getAvailableSnapshot().map(fullName)];
}

function spellingsOf([name, { short, doc }]: [string, Flag]): Word[] {
  return [`--${name}`, ...(short ? [`-${short}`] : [])].map((spelling) => [spelling, doc]);
}

function matching(typed: string, words: Word[]): Suggestions {
  return { kind: "words", words: words.filter(([text]) => text.startsWith(typed)) };
}

function flagsNamed(...names: string[]): Record<string, Flag> {
  return Object.fromEntries(Object.entries(FLAGS).filter(([name]) => names.includes(name)));
}

/** These two flags may stand before a subcommand's name. */
function withoutFolderFlags(words: string[]): string[] {
  return takeFlagWords(takeFlagWords(words, "agent-dir").rest, "cwd").rest;
}

/**
 * Each script only passes the command line to `pinion completions --`, so a saved one never goes stale. The answer's
 * first line is `words`, `files` or `folders`, a tab, and what to keep before a path. Then come words, with a tab
 * before each one's description.
 */
const SCRIPTS: Record<string, string> = {
  bash: `_pinion() {
  local words kind kept word
  # COMP_WORDS is also split at = and :, so the line is split afresh. The x stands in for an empty last word.
  read -ra words <<<"\${COMP_LINE:0:COMP_POINT}x"
  local typed=\${words[\${#words[@]}-1]%x}
  COMPREPLY=()
  {
    IFS=$'\\t' read -r kind kept
    if [[ $kind == words ]]; then
      while IFS=$'\\t' read -r word _; do
        printf -v word %q "\${word#"\${typed%"$2"}"}"
        COMPREPLY+=("$word")
      done
    elif [[ $kept == @ ]]; then
      while IFS= read -r word; do
        [[ -d $word ]] && word+=/ && compopt -o nospace
        printf -v word %q "$word"
        word=@$word
        COMPREPLY+=("\${word#"\${typed%"$2"}"}")
      done < <(compgen -f -- "\${typed#@}")
    elif [[ $kind == folders ]]; then compopt -o dirnames
    else compopt -o default
    fi
  } < <(pinion completions -- "\${words[@]:1:\${#words[@]}-2}" "$typed" 2>/dev/null)
}
complete -F _pinion pinion
`,
  zsh: `#compdef pinion
_pinion() {
  local -a lines=(\${(f)"$(pinion completions -- "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  local kind=\${lines[1]%%$'\\t'*} kept=\${lines[1]#*$'\\t'}
  shift lines 2>/dev/null
  compset -p $#kept
  case $kind in
    files) _files ;;
    folders) _files -/ ;;
    words)
      lines=("\${(@)lines//:/\\\\:}")
      lines=("\${(@)\${(@)lines/$'\\t'/:}%:}")
      _describe pinion lines ;;
  esac
}
# From a folder on fpath this file is itself the completion function.
if [[ $funcstack[1] == _pinion ]]; then _pinion; else compdef _pinion pinion; fi
`,
  fish: `function __pinion_complete
    set -l typed (commandline -ct)
    set -l lines (pinion completions -- (commandline -opc)[2..] "$typed" 2>/dev/null)
    set -l head (string split \\t -- "$lines[1]")
    set -l path (string sub -s (math (string length -- "$head[2]") + 1) -- "$typed")
    switch $head[1]
        case words
            string join \\n -- $lines[2..]
        case files
            string join \\n -- "$head[2]"(__fish_complete_path "$path")
        case folders
            string join \\n -- "$head[2]"(__fish_complete_directories "$path")
    end
end
complete -c pinion -f -a '(__pinion_complete)'
`,
};
