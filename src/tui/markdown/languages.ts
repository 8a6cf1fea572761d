/** For each language: the highlighter's nearest grammar, then the extensions and other names that it goes by. */
const LANGUAGES: Record<string, [grammar: string, ...aliases: string[]]> = {
  typescript: ["ts", "ts", "tsx", "mts", "cts"],
  javascript: ["js", "js", "jsx", "mjs", "cjs"],
  python: ["py", "py", "pyi", "python3"],
  rust: ["rs", "rs"],
  go: ["go", "golang"],
  java: ["java"],
  kotlin: ["java", "kt", "kts"],
  scala: ["java"],
  csharp: ["java", "cs", "c#"],
  swift: ["java"],
  php: ["js"],
  ruby: ["py", "rb"],
  c: ["c", "h"],
  cpp: ["c", "cc", "cxx", "hpp", "c++"],
  bash: ["bash", "sh", "zsh", "shell", "console"],
  perl: ["pl", "pl", "pm"],
  lua: ["lua"],
  sql: ["sql"],
  html: ["html", "htm", "vue", "svelte"],
  xml: ["xml", "svg"],
  css: ["css"],
  scss: ["css", "less"],
  json: ["json", "jsonc", "jsonl"],
  yaml: ["yaml", "yml"],
  toml: ["toml"],
  ini: ["ini", "cfg"],
  markdown: ["md", "md"],
  dockerfile: ["docker", "docker"],
  makefile: ["make", "make", "mk"],
  diff: ["diff", "patch"],
  asm: ["asm", "s"],
  http: ["http"],
};

export function findLanguage(name: string): { name: string; grammar: string } | undefined {
  const wanted = name.toLowerCase();
  const found = Object.entries(LANGUAGES).find(([language, names]) => language === wanted || names.includes(wanted, 1));
  return found && { name: found[0], grammar: found[1][0] };
}

export function getLanguageFromPath(filePath: string): string | undefined {
  return findLanguage(filePath.split(/[./\\]/).pop() ?? "")?.name;
}
