import { join, parse } from "node:path";
import { messageOf, PinionError } from "../../base/errors.ts";
import { readJsonFile } from "../../config/json-file.ts";
import { type InstallJob, runProgram } from "./job.ts";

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
export async function publishedVersion(spec: string, folder: string, job: InstallJob): Promise<string | undefined> {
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
