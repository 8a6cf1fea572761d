import type { Loader, TransformFailure } from "esbuild";
import { findJsonError } from "../../base/json/jsonc.ts";
import { decodeText } from "../../base/text/decode.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { shellEnv } from "../bash/env.ts";
import type { FileChange } from "./syntax-check.ts";

interface ParseError {
  line: number;
  cause: string;
}

/** Resolves to the first error, if there is one. Rejects when it cannot tell. */
type Parser = (source: Buffer) => Promise<ParseError | undefined>;

export function parserFor(
  extension: string,
  change: FileChange,
  workspace: Workspace,
  signal: AbortSignal | undefined,
): Parser {
  if (extension.startsWith(".json")) return async (source) => parseJson(decodeText(source), change);
  if (extension.startsWith(".py")) return (source) => parsePython(source, workspace, signal);
  return (source) => parseScript(decodeText(source), loaderOf(extension), change.path);
}

/** Many projects keep JSX in .js files. In .ts files it would clash with `<T>value`. */
function loaderOf(extension: string): Loader {
  if (extension === ".tsx") return "tsx";
  return extension.endsWith("ts") ? "ts" : "jsx";
}

/** Files whose readers are known to accept comments and trailing commas. */
const JSONC_FILE =
  /\.jsonc$|[\\/](?:[tj]sconfig[^\\/]*|\.?devcontainer|\.(?:eslint|babel|swc)rc|deno|turbo|tslint|typedoc|api-extractor|appsettings[^\\/]*)\.json$|[\\/]\.(?:vscode|zed|pi)[\\/]/i;
const COMMENT_LINE = /^[ \t]*\/[/*]/m;

function parseJson(text: string, { path, before }: FileChange): ParseError | undefined {
  const strictError = findJsonError(text, "json");
  if (!strictError) return undefined;
  // An existing file shows its dialect. In a new one, a comment is deliberate, while a trailing comma is a slip.
  const showsJsonc = before ? findJsonError(decodeText(before), "json") : COMMENT_LINE.test(text);
  return JSONC_FILE.test(path) || showsJsonc ? findJsonError(text, "jsonc") : strictError;
}

async function parseScript(text: string, loader: Loader, path: string): Promise<ParseError | undefined> {
  if (loader === "jsx" && /@(?:no)?flow\b/.test(text)) throw new Error("esbuild cannot parse Flow.");
  const { transform } = await import("esbuild");
  // In a declaration file a constant needs no value, which esbuild accepts only in an ambient block.
  const source = /\.d\.(?:\w+\.)?[cm]?ts$/i.test(path) ? `declare module "file" { ${text}\n}` : text;
  const attempt = async (experimentalDecorators: boolean): Promise<ParseError | undefined> => {
    try {
      const tsconfigRaw = { compilerOptions: { experimentalDecorators } };
      await transform(source, { loader, jsx: "preserve", logLevel: "silent", tsconfigRaw });
      return undefined;
    } catch (thrown) {
      const first = (thrown as Partial<TransformFailure>).errors?.[0];
      if (!first?.location) throw thrown;
      return { line: first.location.line, cause: first.text };
    }
  };
  // Each kind of decorator may stand in places where the other may not.
  const error = await attempt(true);
  return error && /decorator/i.test(error.cause) ? attempt(false) : error;
}

const PYTHON_TIMEOUT_MS = 5000;
/** With the next, within what Linux allows for one variable and macOS for all of them. */
const VARIABLE_LENGTH = 100_000;
const MAX_PYTHON_BYTES = 512 * 1024;
const PYTHON_SCRIPT = `
import binascii, os, sys
source = binascii.a2b_base64("".join(os.environ[name] for name in sys.argv[1:]))
try:
    compile(source, "file", "exec", dont_inherit=True)
except SyntaxError as error:
    print(error.lineno or 1, "%s (Python %d.%d)" % (error.msg, *sys.version_info[:2]))
`;

/** The source travels in the environment: the old text is no longer on disk, and other users can see arguments. */
async function parsePython(
  source: Buffer,
  workspace: Workspace,
  signal: AbortSignal | undefined,
): Promise<ParseError | undefined> {
  if (source.length > MAX_PYTHON_BYTES) throw new Error("The source is too large for the environment.");
  const encoded = source.toString("base64");
  const pieces: Record<string, string> = {};
  for (let at = 0; at < encoded.length; at += VARIABLE_LENGTH) {
    pieces[`PINION_SOURCE_${at}`] = encoded.slice(at, at + VARIABLE_LENGTH);
  }
  const output: Buffer[] = [];
  const timeout = AbortSignal.timeout(PYTHON_TIMEOUT_MS);
  // -I and -S keep out the project's modules and start-up hooks. So does starting outside it, for version managers.
  const args = ["-I", "-S", "-X", "utf8", "-c", PYTHON_SCRIPT, ...Object.keys(pieces)];
  const { exitCode } = await workspace.spawn(process.platform === "win32" ? "python" : "python3", args, {
    cwd: "/",
    env: shellEnv({ env: pieces }),
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    onStdout: (data) => output.push(data),
    onStderr: () => {},
  });
  if (exitCode !== 0) throw new Error(`Python exited with code ${exitCode}.`);
  const [, line, cause] = /^(\d+) (.*)/.exec(Buffer.concat(output).toString()) ?? [];
  return cause ? { line: Number(line), cause } : undefined;
}
