// A scope's npm packages share one folder, as in Pi.
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, parse } from "node:path";
import { messageOf, PinionError } from "../../base/errors.ts";
import { readJsonFile } from "../../config/json-file.ts";
import { resolvePath } from "../../config/paths.ts";
import { packageFiles } from "../resolve.ts";
import { readPackageJson } from "../scan.ts";
import { locationOf, type NpmSource } from "../source.ts";
import { type InstallJob, localChangesError, refuseDownloadOffline, reportSkippedScripts, runProgram } from "./job.ts";
import { changeFolder, discard, restoreFolder, untrackedFolder } from "./staging.ts";

/** What each package held when it was installed, which shows whether someone has edited it since. */
const RECEIPTS = ".pinion-receipts.json";
const RECEIPTS_VERSION = 1;
type Receipts = Record<string, { version: unknown; digest: string } | undefined>;

/** Returns whether any file changed. */
export async function installNpm(source: NpmSource, job: InstallJob): Promise<boolean> {
  const { name, version = "latest" } = source;
  const folder = join(job.base, "npm");
  restoreFolder(folder);
  const installed = locationOf(source, job.base);
  const current = readPackageJson(installed).version;
  if (job.isUpdate && current === version) return false;
  const tarball = /^file:(?:\/\/)?(.*)/.exec(version)?.[1];
  if (!tarball) refuseDownloadOffline(job);

  const receipts = readReceipts(join(folder, RECEIPTS));
  const receipt = receipts[name];
  const before = digestOf(installed);
  // With another version, it was Pi that changed the files.
  if (receipt && before && receipt.digest !== before && receipt.version === current) {
    throw localChangesError(installed, job);
  }
  // Asking is far quicker than copying every package to find out.
  if (job.isUpdate && !tarball && current && current === (await publishedVersion(`${name}@${version}`, folder, job))) {
    return false;
  }

  return changeFolder(folder, job, async (copy) => {
    const staged = join(copy, "node_modules", name);
    const scriptedBefore = packagesWithScripts(copy);
    if (!existsSync(join(untrackedFolder(copy), "package.json")))
      writeFileSync(join(copy, "package.json"), '{ "private": true }\n');
    // npm runs scripts only in what it has just unpacked.
    if (existsSync(staged) && job.allowScripts && !job.isUpdate) await runNpm("remove", name, copy, job);
    await discard(staged);
    await runNpm("install", `${name}@${tarball ? `file:${resolvePath(tarball, job.base)}` : version}`, copy, job);
    if (!existsSync(staged))
      throw new PinionError(`${job.npmCommand.join(" ")} did not install ${name}. Check the npmCommand setting.`);

    const digest = digestOf(staged);
    // What its scripts once built makes the same release look different.
    const isSameRelease = [...packagesWithScripts(copy)].some(([key, one]) => one === name && scriptedBefore.has(key));
    if (before && (digest === before || isSameRelease) && (job.isUpdate || !job.allowScripts)) return false;
    // What lay inside the package was unpacked afresh with it.
    for (const key of scriptedBefore.keys()) if (key.startsWith(`node_modules/${name}/`)) scriptedBefore.delete(key);
    reportSkippedScripts(newPackagesWithScripts(scriptedBefore, copy), job);
    // A broken manifest would stop every later start.
    packageFiles(staged);
    receipts[name] = digest ? { version: readPackageJson(staged).version, digest } : undefined;
    writeFileSync(join(copy, RECEIPTS), JSON.stringify({ version: RECEIPTS_VERSION, packages: receipts }));
    return true;
  });
}

export async function removeNpm(source: NpmSource, job: InstallJob): Promise<void> {
  if (!existsSync(locationOf(source, job.base))) return job.commit();
  await changeFolder(join(job.base, "npm"), job, async (copy) => {
    await runNpm("remove", source.name, copy, job);
    return true;
  });
}

function readReceipts(path: string): Receipts {
  const { version, packages } = Object(readJsonFile(path));
  if (version > RECEIPTS_VERSION) throw new PinionError(`A later Pinion wrote ${path}. Use that one to install.`);
  return Object(packages);
}

/** Undefined for a folder that is missing, or is a link to the author's own. */
function digestOf(root: string): string | undefined {
  if (!lstatSync(root, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const hash = createHash("sha256");
  const visit = (folder: string): void => {
    for (const name of readdirSync(join(root, folder)).sort()) {
      const stats = lstatSync(join(root, folder, name));
      if (stats.isDirectory() && name !== "node_modules") visit(join(folder, name));
      if (stats.isFile())
        hash.update(`${folder}/${name}\0${stats.size}\0`).update(readFileSync(join(root, folder, name)));
    }
  };
  visit("");
  return hash.digest("hex");
}

const NO_GIT = "git-dependencies-need-allow-scripts";

interface NpmClientArgs {
  /** No peer is installed: the host supplies Pi's packages and typebox. */
  always: string[];
  withoutScripts: string[];
  dependenciesOnly: string[];
}

const NPM: NpmClientArgs = {
  always: [
    "--legacy-peer-deps",
    "--prefix=.",
    "--global=false",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--loglevel=error",
  ],
  // Despite --ignore-scripts, npm 10 runs `prepare` in dependencies that are folders or git repositories.
  withoutScripts: ["--ignore-scripts", "--script-shell=true", "--install-links=false", `--git=${NO_GIT}`],
  dependenciesOnly: ["--omit=dev", "--no-save"],
};

const OTHER_CLIENTS: Record<string, NpmClientArgs> = {
  pnpm: {
    always: ["--config.auto-install-peers=false", "--ignore-workspace"],
    withoutScripts: ["--config.ignore-scripts=true", "--config.ignore-pnpmfile=true"],
    dependenciesOnly: ["--prod"],
  },
  bun: { always: ["--omit=peer"], withoutScripts: ["--ignore-scripts"], dependenciesOnly: ["--production"] },
};

/** Adds or removes one package in `folder`. With no `spec`, installs what the folder's package.json depends on. */
export async function runNpm(
  verb: "install" | "remove",
  spec: string | undefined,
  folder: string,
  job: InstallJob,
): Promise<void> {
  const programs = job.npmCommand.map((word) => parse(word).name);
  const clientArgs = Object.entries(OTHER_CLIENTS).find(([name]) => programs.includes(name))?.[1] ?? NPM;
  const args = [
    verb,
    ...clientArgs.always,
    ...(job.allowScripts ? [] : clientArgs.withoutScripts),
    ...(job.offline ? ["--offline"] : []),
    ...(spec ? [spec] : clientArgs.dependenciesOnly),
  ];
  try {
    await runProgram([...job.npmCommand, ...args], folder, job);
  } catch (thrown) {
    if (!messageOf(thrown).includes(NO_GIT)) throw thrown;
    throw new PinionError(
      `${job.label} depends on a git repository, whose scripts npm would run. Pass --allow-scripts to allow that.`,
    );
  }
}

/** The one version that a tag or range stands for. Undefined when there are several, or the registry does not say. */
async function publishedVersion(spec: string, folder: string, job: InstallJob): Promise<string | undefined> {
  const answer = await runProgram([...job.npmCommand, "view", spec, "version", "--prefix=."], folder, job).catch(
    () => "",
  );
  return /^\S+$/.test(answer) ? answer : undefined;
}

/** The packages under `folder` that have install scripts, by a key that changes with their content. */
export function packagesWithScripts(folder: string): Map<string, string> {
  const lock: { packages?: object } = Object(readJsonFile(join(folder, "node_modules", ".package-lock.json")));
  const rows: [string, Record<string, unknown>][] = Object.entries(lock.packages ?? {});
  return new Map(
    rows
      .filter(([, row]) => row.hasInstallScript)
      .map(([path, row]) => [`${path} ${row.integrity ?? row.version}`, path.replace(/^.*node_modules\//, "")]),
  );
}

export function newPackagesWithScripts(before: Map<string, string>, folder: string): string[] {
  return [...packagesWithScripts(folder)].flatMap(([key, name]) => (before.has(key) ? [] : name));
}
