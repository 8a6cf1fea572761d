// From a model's reference to a GGUF file on this machine.
import { existsSync, readdirSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { isAbsolute, join, sep } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { download } from "./download.ts";
import { listFiles } from "./hub.ts";
import type { Setup } from "./setup.ts";

const HUB_REFERENCE = /^(\w[\w.-]*\/\w[\w.-]*)(?:\/(.+\.gguf))?$/i;
const GGUF = /\.gguf$/i;
const SPLIT = /-\d{5}-of-\d{5}\.gguf$/i;
/** In order of preference: the usual balance of size and quality first. */
const QUANTIZATIONS = ["q4_k_m", "q4_k_s", "q4_0", "q5_k_m", "q8_0"];

/** Returns the path of the model's file, after downloading it if need be. */
export async function fetchWeights(reference: string, setup: Setup): Promise<string> {
  if (isAbsolute(reference)) return checkGguf(reference);
  const [, repository, named] = HUB_REFERENCE.exec(reference) ?? [];
  if (!repository || (named ? !staysInside(named) : GGUF.test(repository))) {
    const forms = "local/<owner>/<repo>, local/<owner>/<repo>/<file>.gguf or local/<path>.gguf";
    throw new UsageError(`"${reference}" is neither a file nor a Hugging Face repository. Use ${forms}.`);
  }

  const folder = join(setup.folder, "models", repository);
  const cached = choose(filesIn(folder), named);
  if (cached) return join(folder, cached);
  if (setup.offline)
    throw new UsageError(
      `${reference} is not downloaded. Run once without --offline, or name a file: local/<path>.gguf.`,
    );

  const files = await listFiles(repository, setup.signal);
  const paths = files.map(({ path }) => path);
  const chosen = choose(paths, named);
  const file = files.find(({ path }) => path === chosen);
  if (!file) throw noSuchFile(repository, named, paths);
  const target = join(folder, file.path);
  await download(file, target, setup);
  return target;
}

function choose(paths: string[], named: string | undefined): string | undefined {
  const models = paths.filter(isWholeModel).sort();
  if (named) return models.find((path) => path.toLowerCase() === named.toLowerCase());
  if (models.length === 1) return models[0];
  return QUANTIZATIONS.flatMap((name) => models.filter((path) => path.toLowerCase().includes(name)))[0];
}

/** An `mmproj` file is only the vision part of a model. */
function isWholeModel(path: string): boolean {
  return GGUF.test(path) && !SPLIT.test(path) && !/mmproj/i.test(path) && staysInside(path);
}

function staysInside(path: string): boolean {
  return !path.split(/[\\/]/).includes("..");
}

function filesIn(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).map((path) => path.replaceAll(sep, "/"));
}

function noSuchFile(repository: string, named: string | undefined, paths: string[]): UsageError {
  const models = paths.filter(isWholeModel);
  if (models.length === 0 || SPLIT.test(named ?? "")) {
    const advice = "Name a GGUF repository, or download a split model yourself and give its first file's path.";
    return new UsageError(`${named ?? repository} holds no model as one GGUF file. ${advice}`);
  }
  const cause = named ? `${repository} has no ${named}.` : `${repository} has several models.`;
  return new UsageError(`${cause} Use local/${repository}/<file> with one of: ${models.join(", ")}`);
}

async function checkGguf(path: string): Promise<string> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`There is no model file at ${path}. Give the path of a GGUF file.`);
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(4), 0, 4, 0).finally(() => file.close());
  if (buffer.toString("latin1") !== "GGUF")
    throw new UsageError(`${path} is not in the GGUF format. Give a GGUF file.`);
  return path;
}
