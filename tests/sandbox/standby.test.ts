import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/cli.ts";
import { describeSandbox, isAnyRunning, place } from "./support.ts";

describeSandbox("the standby that cleans up after a killed Pinion", () => {
  test("waits for the last of its sandboxes, and then ends without starting Node", async () => {
    const { open, write, root } = place();
    const node = write(join(root, "fake/node"), '#!/bin/sh\n: > "$0.started"\n');
    chmodSync(node, 0o755);
    const { execPath } = process;
    process.execPath = node;
    onTestFinished(() => {
      process.execPath = execPath;
    });
    const isStandingBy = () => isAnyRunning(`pinion-cleanup ${node}`);

    const [first, second] = [await open(), await open()];
    for (const { sh } of [first, second]) await sh("true");
    await first.session[Symbol.asyncDispose]();
    expect((await second.sh("true")).exitCode).toBe(0);
    expect(isStandingBy()).toBe(true);

    await second.session[Symbol.asyncDispose]();
    await eventually(() => !isStandingBy());
    expect(existsSync(`${node}.started`)).toBe(false);
  });
});
