import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import * as sdk from "../../src/index.ts";
import { world } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

test("an extension finds the docs, and cuts text to rows", async () => {
  const w = await world(["ok"]);
  w.agentFile(
    "extensions/probe.ts",
    `import { getDocsPath, truncateToVisualLines } from "@earendil-works/pi-coding-agent";
    export default () => console.error(JSON.stringify([getDocsPath(), truncateToVisualLines("a bb cc", 2, 2)]));`,
  );
  const [docs, cut] = JSON.parse((await w.run("-p", "hi")).stderr);
  expect([existsSync(`${docs}/from-pi.md`), cut]).toEqual([true, { visualLines: ["bb", "cc"], skippedCount: 1 }]);
});

test("discovery leaves out an untrusted project's extensions", async () => {
  const { cwd, agentDir, write } = scratch();
  for (const folder of [agentDir, `${cwd}/.pi`]) write(`${folder}/extensions/one.ts`, "export default () => {};");
  const { extensions } = await sdk.discoverAndLoadExtensions([], cwd, agentDir);
  expect(extensions.map(({ path }) => path)).toEqual([`${agentDir}/extensions/one.ts`]);
});

test("images are resized and converted, and other bytes give null", async () => {
  const jpeg = await sharp({ create: { width: 40, height: 20, channels: 3, background: "red" } })
    .jpeg()
    .toBuffer();
  const resized = await sdk.resizeImage(jpeg, "image/jpeg", { maxWidth: 10 });
  expect(sdk.formatDimensionNote(resized)).toMatch(/40x20 to 10x5.*4\.00/);
  const { cwd, write } = scratch();
  write(`${cwd}/picture`, Buffer.from((await sdk.convertToPng(resized.data, resized.mimeType)).data, "base64"));
  expect(await sdk.detectSupportedImageMimeTypeFromFile(`${cwd}/picture`)).toBe("image/png");
  expect(await sdk.resizeImage(Buffer.from("text"), "image/png")).toBeNull();
});

test("the loop continues from a user's message, and not from a reply", async () => {
  const { model, stream } = sdk.createScriptedModel(["again"]);
  const go = (messages) =>
    sdk.runAgentLoopContinue({ messages }, { model, convertToLlm: (all) => all }, () => {}, undefined, stream);
  const added = await go([{ role: "user", content: "hi", timestamp: 1 }]);
  expect(added.map(({ content }) => sdk.contentText(content))).toEqual(["again"]);
  await expect(go(added)).rejects.toThrow("nothing to continue");
});

test("getShellConfig names a shell that runs a command", () => {
  const { shell, args } = sdk.getShellConfig();
  expect(execFileSync(shell, [...args, "echo $((1 + 1))"], { encoding: "utf8" })).toBe("2\n");
  expect(sdk.getShellConfig("/opt/zsh").shell).toBe("/opt/zsh");
});
