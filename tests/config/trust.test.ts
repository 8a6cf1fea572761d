import { mkdirSync, symlinkSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { SettingsManager } from "../../src/config/settings-manager.ts";
import { hasTrustRequiringProjectResources, ProjectTrustStore } from "../../src/config/trust.ts";
import { scratch } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

function project(global = {}) {
  const w = scratch();
  w.write(`${w.agentDir}/settings.json`, global);
  w.write(".pi/settings.json", { sessionDir: "theirs", defaultProjectTrust: "always" });
  const open = (options = {}) => SettingsManager.create(w.cwd, w.agentDir, options);
  return { w, open, store: new ProjectTrustStore(w.agentDir) };
}

test("a project is untrusted by default, and cannot trust itself", () => {
  const settings = project().open();
  expect(settings.current.sessionDir).toBeUndefined();
  expect(settings.diagnostics).toEqual([{ type: "warning", message: expect.stringContaining("--approve") }]);
  expect(() => settings.setProjectPackages([])).toThrow(/not trusted/);
  settings.setProjectTrusted(true);
  expect(settings.current.sessionDir).toBe("theirs");
  settings.setProjectTrusted(false);
  expect(settings.getProjectSettings()).toEqual({});
  expect(settings.diagnostics).toEqual([]);
  expect(SettingsManager.inMemory().isProjectTrusted()).toBe(false);
});

test.each([
  [undefined, null, "always", true],
  [undefined, null, "never", false],
  [undefined, false, "always", false],
  [undefined, true, "never", true],
  [false, true, "always", false],
  [true, false, "never", true],
])("given %s, saved %s and default %s, trust is %s", (projectTrusted, saved, defaultProjectTrust, trusted) => {
  const { w, open, store } = project({ defaultProjectTrust });
  store.set(w.cwd, saved);
  expect(open({ projectTrusted }).getSessionDir()).toBe(trusted ? "theirs" : undefined);
});

test("an untrusted project's broken settings stop nothing", () => {
  const { w, open } = project();
  w.write(".pi/settings.json", "{");
  expect(open({ projectTrusted: false }).diagnostics).toEqual([]);
});

test("a broken trust file trusts nothing", () => {
  const { w, open } = project({ defaultProjectTrust: "always" });
  w.write(`${w.agentDir}/trust.json`, { [w.cwd]: "false" });
  expect(open().isProjectTrusted()).toBe(false);
  expect(() => open().assertValid()).toThrow(/trust\.json.*true or false/);
});

test("the nearest decision applies, with links followed", () => {
  const { w, store } = project();
  symlinkSync(w.home, w.path("link"));
  store.setMany([
    { path: w.root, decision: false },
    { path: w.cwd, decision: true },
  ]);
  expect(store.getEntry(w.path(".pi"))).toEqual({ path: w.cwd, decision: true });
  expect(store.get(w.path("link"))).toBe(false);
  store.set(w.cwd, null);
  expect(JSON.parse(w.read(`${w.agentDir}/trust.json`))).toEqual({ [w.root]: false });
});

test("a bare .pi folder and the user's own skills need no trust", () => {
  const w = scratch();
  vi.stubEnv("HOME", w.home);
  mkdirSync(w.path(".pi"));
  w.write(`${w.home}/.agents/skills/a.md`, "");
  expect([w.cwd, w.home].map(hasTrustRequiringProjectResources)).toEqual([false, false]);
  w.write(`${w.root}/.agents/skills/a.md`, "");
  expect(hasTrustRequiringProjectResources(w.cwd)).toBe(true);
});
