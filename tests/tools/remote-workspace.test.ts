import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  createAgentSessionFromServices,
  createAgentSessionRuntime,
  createAgentSessionServices,
  localWorkspace,
  SessionManager,
  withFileMutationQueue,
} from "../../src/index.ts";
import { remoteWorkspace } from "../support/remote-workspace.ts";
import { scratch } from "../support/scratch.ts";
import { calling, scriptedRuntime, scriptedSession } from "../support/sdk.ts";
import { workspaceContract } from "./workspace-contract.ts";

workspaceContract("another machine", remoteWorkspace);

function remoteProject(files: Record<string, string> = {}) {
  const remote = remoteWorkspace();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(remote.storage, name)), { recursive: true });
    writeFileSync(join(remote.storage, name), text);
  }
  return remote;
}

test("a whole session works in a folder that this disk does not have", async () => {
  vi.stubEnv("HOST_ONLY", "leaked");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { workspace, cwd, storage } = remoteProject({
    "AGENTS.md": "\ufeffTOP RULE\r\n",
    "../CLAUDE.md": "PARENT RULE",
    "lib/AGENTS.md": "LIB RULE",
    ".git/HEAD": "ref: refs/heads/topic\n",
  });
  const { session, requests } = await scriptedSession(
    [
      calling("write", { path: "lib/a.txt", content: "one" }),
      calling("edit", { path: "lib/a.txt", oldText: "one", newText: "two" }),
      calling("read", { path: "lib/a.txt" }),
      calling("bash", { command: 'cat lib/a.txt; printf " $MACHINE$HOST_ONLY"' }),
      calling("grep", { pattern: "two" }),
      calling("find", { pattern: "*.txt" }),
      calling("ls", { path: "lib" }),
      "Done.",
    ],
    { workspace, cwd, tools: ["read", "write", "edit", "bash", "grep", "find", "ls"] },
  );
  await session.prompt("Go");

  const results = session.messages.filter((message) => message.role === "toolResult");
  expect(results.filter(({ isError }) => isError)).toEqual([]);
  expect(results.slice(2).map(({ content }) => content[0].text)).toEqual([
    "two",
    "two remote",
    "lib/a.txt:1: two",
    "lib/a.txt",
    "a.txt\nAGENTS.md",
  ]);
  const [first, second] = requests.map((request) => JSON.stringify(request));
  expect(first).toMatch(/PARENT RULE.*TOP RULE/);
  expect(first).toContain("Git branch at the start: topic\\nTop-level files at the start: lib/, AGENTS.md");
  expect(first).not.toMatch(/LIB RULE|Platform:/);
  expect(second).toContain("LIB RULE");

  expect((await session.executeBash("cat lib/a.txt")).output).toBe("two");
  expect(await session.exportToHtml("out/page.html")).toBe(join(cwd, "out/page.html"));
  expect(readFileSync(join(storage, "out/page.html"), "utf8")).toContain("Done.");
  expect(existsSync(dirname(cwd))).toBe(false);
});

test("context files at the same path on this disk are not the workspace's", async () => {
  const host = scratch();
  writeFileSync(join(host.cwd, "AGENTS.md"), "HOST RULE");
  const { workspace } = remoteProject();
  await workspace.mkdir(host.cwd);
  const { session } = await scriptedSession([], { workspace, cwd: host.cwd });
  expect(session.systemPrompt).not.toMatch(/HOST RULE|AGENTS\.md/);
});

test("a folder that the workspace lacks, and a sandbox beside it, are refused", async () => {
  const { workspace, cwd } = remoteProject();
  await expect(scriptedSession([], { workspace })).rejects.toThrow("does not exist");
  await expect(scriptedSession([], { workspace, cwd, sandbox: true })).rejects.toThrow("set `sandbox: false`");
});

test("a runtime gives its workspace to each session that replaces the first", async () => {
  const { workspace, cwd } = remoteProject({ a: "remote" });
  const { modelRuntime, model } = scriptedRuntime([]);
  const runtime = await createAgentSessionRuntime(
    async ({ sessionManager, ...place }) => {
      const services = await createAgentSessionServices({ ...place, modelRuntime });
      const created = await createAgentSessionFromServices({ services, sessionManager, model });
      return { ...created, services, diagnostics: [] };
    },
    { cwd, workspace, agentDir: scratch().agentDir, sessionManager: SessionManager.inMemory(cwd) },
  );
  onTestFinished(() => runtime.dispose());
  await runtime.newSession();
  expect((await runtime.session.executeBash("cat a")).output).toBe("remote");
});

test("a workspace that spreads the local one sees every write of a session", async () => {
  const writeFile = vi.fn(localWorkspace.writeFile);
  const replies = [calling("write", { path: "a", content: "x" }), "Done."];
  const { session, cwd } = await scriptedSession(replies, { workspace: { ...localWorkspace, writeFile } });
  await session.prompt("Go");
  expect(writeFile.mock.calls.map(([path]) => path)).toEqual([join(cwd, "a")]);
});

test("a stuck change in one workspace does not hold the same path in another", async () => {
  void withFileMutationQueue("/app/a", () => new Promise(() => {}), remoteProject().workspace);
  expect(await withFileMutationQueue("/app/a", async () => "ran", remoteProject().workspace)).toBe("ran");
});
