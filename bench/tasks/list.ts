// Small everyday jobs, judged by their outcome alone. They are model-written.

export type Task = { files: Record<string, string>; prompt: string } & (
  | /** The answer must match. */ { answer: RegExp }
  | /** A bash command that must succeed in the project afterwards. */ { check: string }
);

const lines = (...text: string[]): string => `${text.join("\n")}\n`;
const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

export const TASKS: Record<string, Task> = {
  licence: {
    files: {
      "README.md": lines("# tidepool", "Prints tide tables for harbours."),
      "pyproject.toml": lines("[project]", 'name = "tidepool"', 'requires-python = ">=3.11"', 'license = "MPL-2.0"'),
      "tidepool/__init__.py": lines('__version__ = "0.4.0"'),
    },
    prompt: "Under which licence is this published?",
    answer: /MPL|Mozilla/i,
  },
  locate: {
    files: {
      "src/app.js": lines('const { retry } = require("./net/backoff");', "", 'retry(() => console.log("up"));'),
      "src/net/backoff.js": lines("const MAX_ATTEMPTS = 7;", "", "exports.retry = (work) => work(MAX_ATTEMPTS);"),
      "src/net/client.js": lines("exports.TIMEOUT_MS = 2500;"),
    },
    prompt: "How many attempts does the retry helper make?",
    answer: /\b(7|seven)\b/i,
  },
  checksum: {
    files: {
      "tools/digest.js": lines(
        'console.log([..."harbour"].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 9973, 7));',
      ),
    },
    prompt: "What does node tools/digest.js print?",
    answer: /\b3969\b/,
  },
  script: {
    files: { "README.md": lines("# ops", "Scripts for the night shift.") },
    prompt: "Add a shell script hello.sh that prints Good evening.",
    check: "bash hello.sh | grep -q 'Good evening'",
  },
  setting: {
    files: {
      "README.md": lines("# mailer", "Sends the weekly digest."),
      "conf/app.yaml": lines("smtp:", "  host: mail.example.com", "  timeout: 10", "log:", "  level: debug"),
    },
    prompt: "Set the log level to warning.",
    check:
      "grep -q '^  level: .\\?warning' conf/app.yaml && grep -q 'timeout: 10' conf/app.yaml && ! grep -q debug conf/app.yaml",
  },
  "npm-script": {
    files: { "package.json": json({ name: "kiosk", private: true, scripts: { start: "node server.js" } }) },
    prompt: 'Add a "lint" script to package.json that runs eslint src.',
    check: `node -e 'const { name, scripts } = require("./package.json"); assert(name && scripts.start && scripts.lint === "eslint src")'`,
  },
  boundary: {
    files: {
      "shipping.py": lines("def is_free(total):", '    """Orders of 50 or more ship free."""', "    return total > 50"),
      "check.py": lines("from shipping import is_free", "", "assert is_free(50)", "assert not is_free(49)"),
    },
    prompt: "python3 check.py stops with an AssertionError. Please fix that.",
    check: "python3 -c 'from shipping import is_free as f; assert f(50) and f(80) and not f(49.5)'",
  },
  import: {
    files: {
      "area.py": lines("def circle(radius):", "    return math.pi * radius ** 2", "", "", "print(round(circle(2), 2))"),
    },
    prompt: "area.py dies with a NameError. Make it work.",
    check: "python3 area.py | grep -q 12.57",
  },
  "long-file": {
    files: {
      "units.js": lines(
        ...Object.entries({
          inch: 0.0254,
          foot: 0.3048,
          yard: 0.9144,
          fathom: 1.8288,
          chain: 20.1168,
          mile: 1906.344,
          league: 4828.032,
        }).flatMap(([unit, metres]) => [
          `/** Converts a length from the ${unit} to the metre. */`,
          `exports.${unit} = function (length) {`,
          `  return length * ${metres};`,
          "};",
          "",
        ]),
      ),
    },
    prompt: "A mile is 1609.344 metres, but units.js has it wrong. Correct it.",
    check: `node -e 'const u = require("./units"); assert(u.mile(1) === 1609.344 && u.inch(1) === 0.0254 && u.league(1) === 4828.032)'`,
  },
  constant: {
    files: {
      "limits.js": lines("exports.MAX = 3;"),
      "queue.js": lines('const { MAX } = require("./limits");', "", "exports.isFull = (jobs) => jobs.length >= MAX;"),
      "status.js": lines('const limits = require("./limits");', "", 'console.log("capacity", limits.MAX);'),
    },
    prompt: "Rename MAX to MAX_JOBS in all files.",
    check: `! grep -qw MAX *.js && node status.js | grep -q 'capacity 3' && node -e 'assert(require("./queue").isFull([1, 2, 3]))'`,
  },
};
