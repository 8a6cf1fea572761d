import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { isAbsolute, join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { renameWhenFree } from "../../base/fs/rename.ts";
import { packageFiles } from "../resolve.ts";
import { readPackageJson } from "../scan.ts";
import { type GitSource, locationOf } from "../source.ts";
import { type InstallJob, localChangesError, refuseDownloadOffline, reportSkippedScripts, runProgram } from "./job.ts";
import { newPackagesWithScripts, packagesWithScripts, runNpm } from "./npm.ts";
import { changeFolder, discard, untrackedFolder } from "./staging.ts";

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepare"];

function git(folder: string, job: InstallJob, ...args: string[]): Promise<string> {
  const noHooks = job.allowScripts ? [] : ["-c", `core.hooksPath=${devNull}`, "-c", "core.fsmonitor=false"];
  return runProgram(["git", ...noHooks, ...args], folder, job);
}

/** Returns whether any file changed. */
export async function installGit(source: GitSource, job: InstallJob): Promise<boolean> {
  if (!isAbsolute(source.url)) refuseDownloadOffline(job);
  untrackedFolder(join(job.base, "git"));
  const folder = locationOf(source, job.base);
  return changeFolder(folder, job, async (copy) => {
    let current: string | undefined;
    if (existsSync(folder)) {
      if (await hasLocalChanges(copy, "HEAD", job)) throw localChangesError(folder, job);
      current = await git(copy, job, "rev-parse", "HEAD");
      await git(copy, job, "remote", "set-url", "--", "origin", source.url);
      await git(copy, job, "fetch", "--quiet", "--force", "--prune", "--tags", "origin");
      // A fetch does not notice that another branch has become the default.
      if (!source.ref) await git(copy, job, "remote", "set-head", "origin", "--auto");
    } else {
      await git(copy, job, "clone", "--quiet", "--origin=origin", "--", source.url, ".");
    }
    const wanted = await findCommit(copy, source.ref, job);
    if (wanted === current && (job.isUpdate || !job.allowScripts)) return false;
    await git(copy, job, "reset", "--quiet", "--hard", wanted);
    packageFiles(copy);
    await installDependencies(copy, job);
    return true;
  });
}

export async function removeGit(source: GitSource, job: InstallJob): Promise<void> {
  const folder = locationOf(source, job.base);
  const isKept = existsSync(folder) && (await hasLocalChanges(folder, "--all", job));
  await job.commit();
  if (isKept) job.warn(`${folder} has local changes, so it is not deleted.`);
  else await discard(folder);
}

async function findCommit(folder: string, ref: string | undefined, job: InstallJob): Promise<string> {
  // The clone's own branch would stand in for one that the repository has dropped.
  const mayBeTagOrCommit = ref && !(await git(folder, job, "branch", "--list", ref));
  for (const name of [`refs/remotes/origin/${ref ?? "HEAD"}`, ...(mayBeTagOrCommit ? [ref] : [])]) {
    const commit = await git(folder, job, "rev-parse", "--revs-only", `${name}^{commit}`);
    if (commit) return commit;
  }
  throw new UsageError(
    `${job.label}: the repository has no ${ref ? `branch, tag or commit "${ref}"` : "default branch"}.`,
  );
}

/** Edits, new files and unpublished commits count. What npm leaves behind does not. */
async function hasLocalChanges(folder: string, commits: "HEAD" | "--all", job: InstallJob): Promise<boolean> {
  if (!existsSync(join(folder, ".git"))) return true;
  const npmFiles = ["node_modules", "package-lock.json", "pnpm-lock.yaml", "bun.lock"];
  const excluded = npmFiles.flatMap((name) => [`:(exclude,glob)**/${name}`, `:(exclude,glob)**/${name}/**`]);
  const edits = await git(folder, job, "status", "--porcelain", "--untracked-files=all", "--", ".", ...excluded);
  return Boolean(edits || (await git(folder, job, "rev-list", "-1", commits, "--not", "--remotes", "--tags")));
}

async function installDependencies(folder: string, job: InstallJob): Promise<void> {
  const { name, scripts, dependencies, optionalDependencies, workspaces } = readPackageJson(folder);
  const hasScripts = INSTALL_SCRIPTS.some((script) => script in Object(scripts));
  const hasDependencies = [dependencies, optionalDependencies, workspaces].some(
    (list) => Object.keys(Object(list)).length > 0,
  );
  const scriptedBefore = packagesWithScripts(folder);
  if (hasDependencies || (hasScripts && job.allowScripts)) {
    // The repository's own npm settings could name a program to run, or a server to send tokens to.
    const [settings, aside] = [join(folder, ".npmrc"), join(folder, ".git", "npmrc")];
    const hides = !job.allowScripts && existsSync(settings);
    if (hides) renameWhenFree(settings, aside);
    await runNpm("install", undefined, folder, job);
    if (hides) renameWhenFree(aside, settings);
  }
  reportSkippedScripts(
    [...(hasScripts ? [String(name ?? "package.json")] : []), ...newPackagesWithScripts(scriptedBefore, folder)],
    job,
  );
}
