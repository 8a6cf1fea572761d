import { homedir } from "node:os";
import { afterEach, expect, test, vi } from "vitest";
import { getAgentDir, isOffline, resolvePath } from "../../src/config/paths.ts";

afterEach(() => vi.unstubAllEnvs());

test("only a leading ~/ is the home folder", () => {
  const resolved = ["~", "~/a", "~a", "a/~"].map((path) => resolvePath(path, "/cwd"));
  expect(resolved).toEqual([homedir(), `${homedir()}/a`, "/cwd/~a", "/cwd/a/~"]);
});

test.each([
  ["", ".pi/agent"],
  ["~/other", "other"],
])("PI_CODING_AGENT_DIR=%s", (value, folder) => {
  vi.stubEnv("PI_CODING_AGENT_DIR", value);
  expect(getAgentDir()).toBe(`${homedir()}/${folder}`);
});

test.each(Object.entries({ 1: true, TRUE: true, yes: true, 0: false, False: false, "": false }))(
  "PI_OFFLINE=%s",
  (value, offline) => {
    vi.stubEnv("PI_OFFLINE", value);
    expect(isOffline()).toBe(offline);
  },
);
