import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import {
  colorToHex,
  getMarkdownTheme,
  getThemeByName,
  initTheme,
  loadThemeFile,
  resolveThemeSetting,
  setRegisteredThemes,
  setTheme,
  theme,
} from "../../src/tui.ts";

beforeEach(() => vi.stubEnv("NO_COLOR", ""));
afterEach(() => vi.unstubAllEnvs());

const complete = Object.fromEntries(Object.keys(theme.colors).map((token) => [token, ""]));
const json = (colors, rest = {}) =>
  JSON.stringify({ name: "mine", colors: { ...complete, ...colors }, ...rest }, null, 2);

function load(content, mode = "truecolor") {
  const folder = mkdtempSync(join(tmpdir(), "theme-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "mine.json"), content);
  return loadThemeFile(join(folder, "mine.json"), mode);
}

test("every way to write a colour is read", () => {
  const colors = {
    accent: "a",
    error: 196,
    border: "oklch(62.8% 0.2577 29.23)",
    dim: "okhsl(0 0% 100%)",
    thinkingXhigh: "#123456",
    thinkingMax: undefined,
  };
  const mine = load(json(colors, { vars: { a: "b", b: "#0af" } }));
  expect(["accent", "error", "border", "dim", "thinkingMax"].map((token) => colorToHex(mine.colors[token]))).toEqual([
    "#00aaff",
    "#ff0000",
    "#ff0000",
    "#ffffff",
    "#123456",
  ]);
  expect(mine.fg("text", "x")).toBe("\x1b[39mx\x1b[39m");
});

test("an appearance is read in any letter case", () => {
  expect(load(json({}, { appearance: "Light " })).appearance).toBe("light");
});

test("a BOM, CRLF, comments and a trailing comma change nothing", () => {
  const clean = json({ accent: "#0af" });
  const saved = `\ufeff// mine\n${clean.replace(/\n}$/, ",\n}")}`.replaceAll("\n", "\r\n");
  for (const encoding of ["utf8", "utf16le"])
    expect(load(Buffer.from(saved, encoding)).colors).toEqual(load(clean).colors);
});

test.each([
  ['{\n"name" "mine"}', /mine\.json.*line 2, column 8: a colon is missing/],
  [json({ acent: 1 }), /Did you mean "accent"/],
  [json({ accent: undefined }), /Add these to "colors": accent\./],
  [json({ accent: "blu" }, { vars: { blue: 4 } }), /colors\.accent.*Did you mean "blue"/],
  [json({ accent: "a" }, { vars: { a: "b", b: "a" } }), /refers back to itself/],
  [json({ accent: "#12" }), /"#12" is not a colour/],
  [json({ accent: 256 }), /0 to 255/],
  [json({}, { name: "a/b" }), /"name"/],
])("a faulty theme is explained (%#)", (content, message) => {
  expect(() => load(content)).toThrow(message);
});

test("256 colours get the nearest, and NO_COLOR gets none", () => {
  const content = json({ accent: "#ff8800", muted: "#303030" });
  const indexed = load(content, "256color");
  expect([indexed.getFgAnsi("accent"), indexed.getFgAnsi("muted")]).toEqual(["\x1b[38;5;208m", "\x1b[38;5;236m"]);
  vi.stubEnv("NO_COLOR", "1");
  expect(load(content).style("x", { fg: "accent", bg: "selectedBg", bold: true })).toBe("\x1b[1mx\x1b[22m");
});

test("an outer colour resumes after an inner one", () => {
  const mine = load(json({ accent: 1, error: 2 }));
  expect(mine.fg("accent", `${mine.fg("error", "a")}b`)).toContain("a\x1b[39m\x1b[38;5;1mb");
});

test("the live theme, and the component themes made before, follow a change", () => {
  onTestFinished(() => initTheme("dark"));
  const { heading } = getMarkdownTheme();
  setRegisteredThemes([load(json({ mdHeading: 5 }))]);
  expect(setTheme("mine")).toEqual({ success: true });
  expect(setTheme("ligth").error).toContain('Did you mean "light"');
  expect([theme.name, heading("x")]).toEqual(["mine", "\x1b[38;5;5mx\x1b[39m"]);
  expect([resolveThemeSetting("day/night", "dark"), resolveThemeSetting(undefined, "light")]).toEqual([
    "night",
    "light",
  ]);
});

test.each(["dark", "light"])("text in the %s theme has a contrast of 4.5 on every panel", (name) => {
  const { colors } = getThemeByName(name);
  const linear = (byte) => (byte <= 10 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ({ r, g, b }) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  for (const panel of Object.keys(colors).filter((token) => token.endsWith("Bg"))) {
    for (const ink of ["toolTitle", "toolOutput", "accent", "error", "success", "warning", "mdLink", "mdCode"]) {
      const pair = [luminance(colors[ink]), luminance(colors[panel])];
      expect(Math.max(...pair) / Math.min(...pair), `${ink} on ${panel}`).toBeGreaterThanOrEqual(4.5);
    }
  }
});
