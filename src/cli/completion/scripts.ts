/**
 * Each script only passes the command line to `pinion completions --`, so a saved one never goes stale. The answer's
 * first line is `words`, `files` or `folders`, a tab, and what to keep before a path. Then come words, with a tab
 * before each one's description.
 */
export const SCRIPTS: Record<string, string> = {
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
