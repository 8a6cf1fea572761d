import { messageOf, UsageError } from "../base/errors.ts";
import { decodeText } from "../base/text/decode.ts";
import { parseSource } from "./source.ts";

const UNNAMED_TARBALL = /^(?:npm:(?=file:|[./~])|(?!npm:|git:|https?:|ssh:))(.+\.(?:tgz|tar\.gz))$/i;
const MANIFEST = /^[^/]+\/package\.json$/;

/** A package is known by its name, so a bare tarball becomes `npm:<name>@file:<path>`. Other sources stay as they are. */
export async function withPackageName(written: string, cwd: string): Promise<string> {
  const [, place] = UNNAMED_TARBALL.exec(written.trim()) ?? [];
  const source = place ? parseSource(place, cwd) : undefined;
  if (source?.type !== "local") return written;
  try {
    const { parseTarGzip } = await import("nanotar");
    const { readFile } = process.getBuiltinModule("node:fs/promises");
    const [manifest] = await parseTarGzip(await readFile(source.path), { filter: ({ name }) => MANIFEST.test(name) });
    const name: unknown = manifest?.data && JSON.parse(decodeText(manifest.data)).name;
    if (typeof name !== "string") throw new Error("it holds no package.json with a name");
    return `npm:${name}@file:${source.path}`;
  } catch (thrown) {
    throw new UsageError(`${source.path} cannot be read as a package's tarball: ${messageOf(thrown)}`);
  }
}
