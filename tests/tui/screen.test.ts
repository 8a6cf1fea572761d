import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { CURSOR_MARKER, hyperlink, renderFakeCursor, TUI } from "../../src/tui.ts";
import { VirtualTerminal } from "../support/terminal.ts";

const part = (...lines) => ({
  lines,
  keys: [],
  focused: false,
  render() {
    return this.lines;
  },
  handleInput(data) {
    this.keys.push(data);
  },
  invalidate() {},
});
const numbered = (count, label = "line") => Array.from({ length: count }, (_, at) => `${label} ${at}`);
const fail = () => {
  throw new Error("broken");
};

function open(columns = 30, rows = 6) {
  const terminal = new VirtualTerminal(columns, rows);
  const tui = new TUI(terminal);
  const live = part("> ");
  tui.addChild(live);
  tui.setFocus(live);
  tui.start();
  onTestFinished(() => tui.stop());
  const frame = () => {
    tui.renderNow();
    return terminal.lines();
  };
  return { terminal, tui, live, frame };
}

test("after any frames, the terminal holds the committed lines once, then the end of the live ones", async () => {
  const lines = fc.array(fc.constantFrom("a", "b", "漢字", "", "x".repeat(10)), { maxLength: 9 });
  const step = fc.record({ done: lines, now: lines, covered: fc.boolean() });
  const holds = fc.asyncProperty(fc.array(step, { maxLength: 8 }), async (steps) => {
    const { terminal, tui, live, frame } = open(10, 5);
    terminal.write("$ run\r\n");
    const overlay = tui.showOverlay(part("##", "##"), { width: 2, anchor: "top-left" });
    for (const { done, now, covered } of steps) {
      tui.commit(done);
      live.lines = [...now, ">"];
      overlay.setHidden(!covered);
      tui.renderNow();
    }
    overlay.hide();
    live.lines = [...(steps.at(-1)?.now ?? []), ">"];
    expect(await frame()).toEqual(["$ run", ...steps.flatMap(({ done }) => done), ...live.lines.slice(-5)]);
    tui.stop();
  });
  await fc.assert(holds, { seed: 1, numRuns: 150 });
});

test("a frame writes only the row that changed, in one synchronised piece, and nothing when none did", async () => {
  const { terminal, tui, live, frame } = open();
  tui.commit(numbered(5000));
  live.lines = ["status", "> a"];
  await frame();
  live.lines = ["status", "> ab"];
  terminal.written.length = 0;
  tui.renderNow();
  tui.renderNow();
  expect(terminal.written).toEqual([expect.stringMatching(/^.\[\?2026h.*> ab.*\[\?2026l$/s)]);
  expect(terminal.written[0]).not.toMatch(/status|line/);
});

test("many requests make one frame, and then no timer runs", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { tui, live } = open();
  const render = vi.spyOn(live, "render");
  for (let count = 0; count < 100; count++) tui.requestRender();
  vi.runAllTimers();
  expect([render.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test("the real cursor sits on the marker, also in a region taller than the screen", async () => {
  const { terminal, live, frame } = open();
  live.lines = ["top", `漢字${CURSOR_MARKER}${renderFakeCursor("x")}`, ...numbered(20)];
  expect((await frame())[0]).toBe("漢字x");
  expect(await terminal.cursor()).toEqual({ row: 0, column: 4 });
});

test("only text, styles and links reach the terminal, cut to its width", async () => {
  const { terminal, tui, live, frame } = open(12);
  const link = hyperlink("link", "https://example.com");
  tui.commit(["a\x1b[2J\x1b]0;title\x07\x1b\x1b[Hc\r\n\x9b\x1b[>4;1m"]);
  live.lines = ["x".repeat(99), `\x1b[31m${link}`, "plain"];
  expect(await frame()).toEqual(["ac", "x".repeat(12), "link", "plain"]);
  expect(terminal.written.join("")).toContain(link);
  expect(terminal.written.join("")).not.toMatch(/title|>4;1m/);
  const isPlain = (row) => terminal.emulator.buffer.active.getLine(row).getCell(0).isFgDefault();
  expect([isPlain(2), isPlain(3)]).toEqual([false, true]);
});

test("a component that throws affects nothing else", async () => {
  const { terminal, tui } = open();
  const broken = { render: fail, handleInput: fail, invalidate: fail };
  tui.children.unshift(broken);
  tui.setFocus(broken);
  tui.invalidate();
  terminal.type("a");
  await expect.poll(() => terminal.lines()).toEqual(["[Failed: broken]", "[Could not draw: broken]", ">"]);
});

test("listeners rewrite or take keys, and releases go only to a component that asks", async () => {
  const { terminal, tui, live } = open();
  tui.addInputListener((data) => ({ a: { data: "A" }, b: { consume: true } })[data]);
  terminal.type("ab\x1b[97;1:3uc");
  await expect.poll(() => live.keys).toEqual(["A", "c"]);
  live.wantsKeyRelease = true;
  for (const byte of Buffer.from("漢\x1b[97;1:3u")) terminal.type(Uint8Array.of(byte));
  await expect.poll(() => live.keys.slice(2)).toEqual(["漢", "\x1b[97;1:3u"]);
});

test("a new width draws the screen again, and leaves the scrollback as it is", async () => {
  const { terminal, tui, frame } = open();
  tui.onReprint = (width) => numbered(8, `at ${width}`);
  tui.commit(tui.onReprint(30));
  await frame();
  terminal.resize(20, 6);
  await expect.poll(() => terminal.lines()).toEqual([...numbered(3, "at 30"), ...numbered(8, "at 20").slice(2), ">"]);
});

test("with nothing to reprint from, a resize redraws the live region alone", async () => {
  const { terminal, tui, live, frame } = open(30, 12);
  live.render = (width) => ["-".repeat(width), `>${CURSOR_MARKER}`, "footer"];
  tui.commit(["kept"]);
  await frame();
  terminal.resize(20, 10);
  expect(await frame()).toEqual(["kept", "-".repeat(20), ">", "footer"]);
});

test("suspending restores the terminal, and starting again draws below what ran meanwhile", async () => {
  const { terminal, tui, live, frame } = open();
  const modes = () => [terminal.isRaw, terminal.emulator.modes.bracketedPasteMode];
  tui.commit(["before"]);
  await frame();
  expect(modes()).toEqual([true, true]);
  tui.suspend();
  terminal.write("$ fg\r\n");
  expect([await terminal.lines(), modes()]).toEqual([
    ["before", "$ fg"],
    [false, false],
  ]);
  tui.start();
  live.lines = numbered(9);
  await frame();
  tui.stop();
  terminal.write("$");
  expect(await terminal.lines()).toEqual(["before", "$ fg", ...numbered(9), "$"]);
});

test("kitty's keys are used where the terminal offers them, and given up on stop", async () => {
  const { terminal, tui, live } = open();
  terminal.type("\x1b[?0u");
  await expect.poll(() => terminal.kittyProtocolActive).toBe(true);
  tui.stop();
  expect([terminal.written.includes("\x1b[<u"), live.keys]).toEqual([true, []]);
});

test("the terminal's colours are read from its answer, which is not a key", async () => {
  const { terminal, tui, live } = open();
  const colors = tui.queryTerminalColors({ timeoutMs: 5000 });
  terminal.type("\x1b]11;rgb:ffff/8080/0000\x1b\\");
  expect([await colors, live.keys]).toEqual([{ background: { r: 255, g: 128, b: 0 } }, []]);
});

test("an overlay covers committed lines and wide characters, and puts them back", async () => {
  const { tui, frame } = open(10, 3);
  tui.commit(["0123456789", "漢字漢字漢"]);
  await frame();
  const handle = tui.showOverlay(part("abcdefgh"), { width: "40%" });
  expect(await frame()).toEqual(["0123456789", "漢 abcd 漢", ">"]);
  expect(handle.getBounds()).toEqual({ row: 1, col: 3, width: 4, height: 1 });
  handle.hide();
  expect(await frame()).toEqual(["0123456789", "漢字漢字漢", ">"]);
});

test("the focus follows overlays as they come and go", () => {
  const { terminal, tui, live } = open();
  const [first, second, dialog] = [part(), part(), part()];
  tui.showOverlay(part(), { nonCapturing: true });
  expect(live.focused).toBe(true);
  const lower = tui.showOverlay(first);
  tui.showOverlay(second, { visible: (width) => width > 25 });
  expect([live.focused, first.focused, second.focused]).toEqual([false, false, true]);
  terminal.resize(20, 6);
  tui.renderNow();
  expect(first.focused).toBe(true);
  tui.setFocus(dialog);
  tui.setFocus(live);
  expect(first.focused).toBe(true);
  lower.hide();
  expect(live.focused).toBe(true);
});

test("held scrolls and forced frames, among any others, lose no committed line and repeat none", async () => {
  const step = fc.record({ done: fc.nat(7), tall: fc.nat(7), holds: fc.boolean(), force: fc.boolean() });
  const holds = fc.asyncProperty(fc.array(step, { maxLength: 8 }), async (steps) => {
    const { terminal, tui, live, frame } = open(10, 5);
    terminal.write("$ run\r\n");
    let count = 0;
    tui.onReprint = () => numbered(count);
    for (const { done, tall, holds, force } of steps) {
      count += done;
      tui.commit(numbered(count).slice(count - done));
      live.lines = numbered(tall, "live");
      tui.holdsScroll = holds;
      tui.renderNow(force);
    }
    tui.holdsScroll = false;
    live.lines = [">"];
    expect(await frame()).toEqual(["$ run", ...numbered(count), ">"]);
    tui.stop();
  });
  await fc.assert(holds, { seed: 1, numRuns: 150 });
});
