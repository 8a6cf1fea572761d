import { lstatSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize, relative, sep } from "node:path";
import { changesFolder } from "../../changes/location.ts";
import { STAGING_PREFIX } from "../../changes/uploads.ts";
import { SessionManager } from "../../history/session-manager.ts";
import { hiddenPaths } from "../../sdk/session-sandbox.ts";
import type { Rulebook } from "../../session/permissions/layered-policy.ts";
import { isProjectConfig } from "../../workspace/sandbox/files.ts";
import { Layout } from "../../workspace/sandbox/layout.ts";
import { isWithin, linkTarget, resolveLinks } from "../../workspace/sandbox/paths.ts";
import { HostError, type HostOptions, type WorkingFolder } from "../host/host.ts";

/** No system takes a longer one, and checking a path takes time in the square of its length. */
const MAX_PATH_LENGTH = 4096;
const PROTECTION_RULE =
  "Nothing can be changed that is hidden or later runs outside the sandbox, such as .git and .pi.";
const REPOSITORY_RULE =
  "Git runs what .git holds, so an archive can bring one only where there is none, and only into a sandbox. Leave it out, as with tar --exclude=.git.";

interface FileRulesOptions {
  root: string;
  layout: Layout;
  changes: string;
  /** Its deny rules for paths apply. */
  policy: Rulebook | undefined;
  /** A sandbox checks what is written, and disarms what git would run. */
  isAudited: boolean;
}

/** What a client may read and change: what the session's file tools may, and only within its working folder. */
export class FileRules {
  /** The real path of the working folder. All paths here are real, but for those that a client names. */
  readonly root: string;
  /** Where the runs that work in the folder are announced. */
  readonly changesFolder: string;
  readonly #layout: Layout;
  readonly #policy: Rulebook | undefined;
  readonly #isAudited: boolean;

  constructor({ root, layout, changes, policy, isAudited }: FileRulesOptions) {
    this.root = root;
    this.changesFolder = changes;
    this.#layout = layout;
    this.#policy = policy?.hasPathRules ? policy : undefined;
    this.#isAudited = isAudited;
  }

  /** Where a path below `base` leads. */
  resolve(names: string[], base: string = this.root): string {
    // A link outside is not looked at, so the answer tells nothing of what is there.
    const readLink = (at: string): string | undefined =>
      this.isVisible(at) ? linkTarget(at) : this.#layout.links.get(at);
    const { real } = resolveLinks(join(base, ...names), readLink);
    const shown = this.show(join(base, ...names));
    if (!this.isVisible(real)) throw new HostError("forbidden", `${shown} is hidden, or leads out of the workspace.`);
    if (linkTarget(real) !== undefined) throw new HostError("conflict", `${shown} is a loop of links.`);
    return real;
  }

  /** Follows no link at the path's end. */
  resolveParent(names: string[], base: string = this.root): string {
    return join(this.resolve(names.slice(0, -1), base), ...names.slice(-1));
  }

  isVisible(real: string): boolean {
    if (!isWithin(real, this.root) || relative(this.root, real).startsWith(STAGING_PREFIX)) return false;
    return this.#layout.sourceOf(real) === real && !this.#policy?.deniesReading(real);
  }

  /** With `mayAddRepository`, a `.git` that does not exist yet may be filled, as `git clone` in the sandbox would. */
  assertWritable(real: string, mayAddRepository = false): void {
    if (this.#policy?.deniesWriting(real))
      throw new HostError("forbidden", `A rule denies changing ${this.show(real)}.`);
    const isProtected = isProjectConfig(real, this.root) && !(mayAddRepository && this.#isInNewRepository(real));
    if (this.isVisible(real) && this.#layout.isWritable(real) && !isProtected) return;
    const isInRepository = relative(this.root, real).split(sep).includes(".git");
    const rule = mayAddRepository && isInRepository ? REPOSITORY_RULE : PROTECTION_RULE;
    throw new HostError("forbidden", `${this.show(real)} is protected. ${rule}`);
  }

  /** A link could give a protected path that is still missing a content, so none may be made above one. */
  assertCanLink(real: string, target: string): void {
    if (!this.staysInside(real, target))
      throw new HostError("forbidden", `The link ${this.show(real)} must be relative, and stay in the workspace.`);
    for (const path of this.#layout.guarded.keys()) if (isWithin(path, real)) this.assertWritable(path);
  }

  /** A `..` after a name is refused, since that name may be a link, now or later. */
  staysInside(link: string, target: string, folder: string = this.root): boolean {
    assertPathLength(target);
    const isPlain = target !== "" && !isAbsolute(target) && !/(^|\/)(?!\.\.?\/)[^/]+\/(.*\/)?\.\.(\/|$)/.test(target);
    if (!isPlain || target.includes("\0")) return false;
    const climbs = normalize(target)
      .split("/")
      .filter((name) => name === "..");
    return isWithin(join(dirname(link), ...climbs), folder);
  }

  /** For a message, which should not tell where the server keeps its files. */
  show(real: string): string {
    return JSON.stringify(isWithin(real, this.root) ? relative(this.root, real) || "." : basename(real));
  }

  #isInNewRepository(real: string): boolean {
    const names = relative(this.root, real).split(sep);
    const at = names.indexOf(".git");
    if (!this.#isAudited || at === -1 || isProjectConfig(join(this.root, ...names.toSpliced(at, 1)), this.root))
      return false;
    return !lstatSync(join(this.root, ...names.slice(0, at + 1)), { throwIfNoEntry: false });
  }
}

export interface OpenRules extends AsyncDisposable {
  rules: FileRules;
  /** Has the sandbox check a change, as it checks those of the file tools. */
  audited(change: () => Promise<void>): Promise<void>;
}

/**
 * The rules depend on what a session loads in its folder, and the session may be on another node. So they come from a
 * stand-in that has no history, and whose extensions never start.
 * The deny rules of the server and of the session bind an owner.
 */
export async function openRules(folder: WorkingFolder, isOwner: boolean): Promise<OpenRules> {
  const { cwd, permissions } = folder;
  const options: HostOptions & { sessionDir?: string } = folder.options;
  const { createRuntime, agentDir, workspaces } = options;
  const sessionManager = SessionManager.inMemory(cwd);
  const { session, services } = await createRuntime({ cwd, agentDir, sessionManager });
  try {
    const { sandbox, workspace } = session.install(({ config }) => config);
    if (workspace) throw new HostError("conflict", "This server's sessions keep their files in another workspace.");
    const root = resolveLinks(cwd).real;
    const changes = options.changesFolder ?? changesFolder(agentDir);
    const closed = [changes, workspaces, options.sessionDir].flatMap((path) => path || []);
    const layout = (await sandbox?.layout()) ?? plainLayout(cwd, hiddenPaths(services, sessionManager, closed));
    if (permissions) session.install(({ guard }) => guard.narrow(permissions));
    const policy = isOwner ? session.install(({ guard }) => guard.policy) : undefined;
    return {
      rules: new FileRules({ root, layout, changes, policy, isAudited: !!sandbox }),
      audited: (change) => (sandbox ? sandbox.audited(change) : change()),
      [Symbol.asyncDispose]: () => session[Symbol.asyncDispose](),
    };
  } catch (thrown) {
    await session[Symbol.asyncDispose]();
    throw thrown;
  }
}

function plainLayout(cwd: string, hidden: string[]): Layout {
  const layout = new Layout();
  layout.grant(cwd, "write");
  for (const path of hidden) layout.hide(path);
  return layout;
}

/** The names in a path from a client or an archive. */
export function splitPath(path: string): string[] {
  assertPathLength(path);
  const names = path.split(process.platform === "win32" ? /[/\\]/ : "/").filter((name) => name !== "" && name !== ".");
  if (!path.startsWith("/") && !path.includes("\0") && !names.includes("..")) return names;
  throw new HostError(
    "invalid",
    `The path ${JSON.stringify(path.slice(0, 200))} must be relative, with no ".." or NUL.`,
  );
}

function assertPathLength(path: string): void {
  if (path.length <= MAX_PATH_LENGTH) return;
  const start = JSON.stringify(path.slice(0, 200));
  throw new HostError(
    "invalid",
    `The path that starts with ${start} is too long: the limit is ${MAX_PATH_LENGTH} characters.`,
  );
}
