// Tells from its text that a bash command only reads. Whatever is not plainly such a command may write.

const MAX_LENGTH = 2000;
const PROGRAM = "(?:cat|cd|find|grep|head|ls|nl|pwd|rg|tail|wc|git +(?:diff|log|ls-files|show|status))";
/** It holds no substitution, brace, comment or redirection to a file. */
const WORD = /(?:2>&1|2> ?\/dev\/null|(?:[^\s"'\\;&|<>(){}`$#]|'[^']*'|"(?:[^"\\`$]|\\[^\n])*")+)/.source;
const STEP = `${PROGRAM}(?: +${WORD})*`;
const LINE = new RegExp(`^\\s*${STEP}(?: *(?:&&|\\|\\|?|;) *${STEP})*\\s*$`);
/** The options with which those programs write, or start another. */
const WRITING_OPTION = /\s-(?:delete|exec|ok|fls|fprint|-pre\b|-hostname-bin|-ou|-ext-diff)/;
const QUOTED = /"[^"]*"?|'[^']*'?/g;
const OTHER_PROGRAM = new RegExp(`(?:^|[;&|]) *(?!${PROGRAM}\\b|git +\\S*$)[\\w./-]+\\s`);

export function onlyReads(command: unknown): boolean {
  if (typeof command !== "string" || command.length > MAX_LENGTH) return false;
  return LINE.test(command) && !WRITING_OPTION.test(command.replace(/["']/g, ""));
}

/** A guess from the start of a command that is still arriving. */
export function willWrite(start: unknown): boolean {
  return typeof start === "string" && (start.length > MAX_LENGTH || OTHER_PROGRAM.test(start.replace(QUOTED, "")));
}
