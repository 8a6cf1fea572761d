// Loaded only when a package is to change.
import { UsageError } from "../../base/errors.ts";
import { hasResources, missingEntries, packageFiles } from "../resolve.ts";
import { typeOf } from "../scan.ts";
import { locationOf, type Source } from "../source.ts";
import { installGit, removeGit } from "./git.ts";
import type { InstallJob } from "./job.ts";
import { installNpm, removeNpm } from "./npm.ts";
import { whileLocked } from "./staging.ts";

/** Returns whether any file changed. */
export function installPackage(source: Source, job: InstallJob): Promise<boolean> {
  return whileLocked(job.base, job.signal, async () => {
    const changed = await fetchPackage(source, job);
    const root = locationOf(source, job.base);
    for (const entry of missingEntries(root)) job.warn(`${job.label} lacks "${entry}", which its package.json lists.`);
    if (!hasResources(root, source.type === "local")) {
      job.warn(`${job.label} has no extensions, skills, prompt templates or themes.`);
    }
    return changed;
  });
}

async function fetchPackage(source: Source, job: InstallJob): Promise<boolean> {
  if (source.type === "npm") return installNpm(source, job);
  if (source.type === "git") return installGit(source, job);
  if (!typeOf(source.path)) {
    throw new UsageError(`${source.path} does not exist. Give a path, npm:<package> or git:<repository>.`);
  }
  if (typeOf(source.path) === "file" && !/\.[cm]?[jt]s$/.test(source.path)) {
    throw new UsageError(`${source.path} is not an extension, a folder or a .tgz file.`);
  }
  packageFiles(source.path);
  await job.commit();
  return false;
}

/** A local package's files are its author's, and stay. */
export function removePackage(source: Source, job: InstallJob): Promise<void> {
  return whileLocked(job.base, job.signal, () => {
    if (source.type === "local") return job.commit();
    return source.type === "npm" ? removeNpm(source, job) : removeGit(source, job);
  });
}
