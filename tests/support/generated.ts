import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT } from "./cli.ts";

export const table = (headings: string[], rows: string[][]) =>
  [headings, headings.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

/** Fails unless the marked part of a page is `content`. `npm test -- -u` writes it. */
export async function expectGenerated(page: string, name: string, content: string) {
  const path = join(ROOT, page);
  const [before, rest] = readFileSync(path, "utf8").split(`<!-- generated: ${name} -->`);
  await expect(
    `${before}<!-- generated: ${name} -->\n${content}\n${rest.slice(rest.indexOf("<!-- end -->"))}`,
  ).toMatchFileSnapshot(path);
}
