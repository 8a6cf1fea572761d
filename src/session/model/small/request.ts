// What the words of a request give away. The cues are English; without them, the model only gets less guidance.

const COMMAND =
  /\b(?:(?:python3?|node|bash|sh|ruby|perl|php) [\w./-]+\.\w+|python3? -m \w+|node --test|npm (?:test|run [\w:-]+)|(?:go|cargo|make) (?:test|build|check)|pytest)\b/;
const ABOUT_FAILURE = /\b(?:fail|pass(?:es|ing)?\b|crash|fix|broken|bug|works?\b)|error/i;
const ABOUT_RENAMING = /\b(?:renam|replac)/i;
const ABOUT_ALL = /\b(?:all|every|everywhere|throughout|across|callers|uses|usages|references|imports)\b/i;
const FILE_NAME = /^[\w./-]*\w\.[a-z]\w{0,4}$/i;

/** The command that the request wants to see succeed. */
export function checkCommandIn(request: string): string | undefined {
  const found = ABOUT_FAILURE.test(request) ? COMMAND.exec(request) : null;
  if (!found) return undefined;
  // In backticks, its arguments can be told from the sentence.
  return request[found.index - 1] === "`" ? request.slice(found.index).split("`", 1)[0] : found[0];
}

/** One sentence that asks for a fact. "Can you fix it?" asks for more. */
export function isPlainQuestion(request: string): boolean {
  return /^(?:\w+ )?(?:what|which|where|when|who|why|how)\b(?! about)(?:(?![.?!]\s)[^\n])*\?\s*$/i.test(request);
}

export function asksForPurpose(request: string): boolean {
  return /^what (?:is|does) (?:this|the) (?:project|repo\w*|code\w*|package|library|app\w*)(?: do| for| about)?\?\s*$/i.test(
    request,
  );
}

/** A model would rather make up a command's output than run it. */
export function asksForOutput(request: string): boolean {
  return COMMAND.test(request) && /\b(?:prints?|outputs?|reports?|says?|shows?)\b/i.test(request);
}

export function asksForFix(request: string): boolean {
  return /\bfix/i.test(request);
}

export function asksOnlyToAdd(request: string): boolean {
  return (
    /\b(?:add|append|insert)\b/i.test(request) &&
    !/\b(?:replace|remove|delete|rename|rewrite|change|instead)\b/i.test(request)
  );
}

/** Whether what a change takes out of one file should leave the others too. */
export function reachesAllFiles(request: string): boolean {
  return ABOUT_ALL.test(request) || (ABOUT_RENAMING.test(request) && fileNamesIn(request).length === 0);
}

/** Words and paths, without the punctuation around them. */
export function pathsIn(request: string): string[] {
  return request.match(/[\w./-]*\w/g)?.map((word) => word.replace(/^\.\//, "")) ?? [];
}

export function fileNamesIn(request: string): string[] {
  return pathsIn(request).filter((word) => FILE_NAME.test(word));
}

/** Words that look like names in code: `snake_case`, `camelCase`, `name()` and anything in backticks. */
export function identifiersIn(request: string): string[] {
  const words = request.matchAll(/(`?)\b(\w+)(\(|\.\w)?/g);
  return [...words].flatMap(([, tick, word = "", after]) =>
    !after?.startsWith(".") && (tick || after || /_|[a-z][A-Z]/.test(word)) ? word : [],
  );
}

/** Names and numbers. A version counts as one. */
export function wordsIn(text: string): string[] {
  return text.match(/\d+(?:\.\d+)+|\w{2,}/g) ?? [];
}
