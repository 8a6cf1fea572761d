import { ResourceAccessors } from "./resource-accessors.ts";
import type { CurrentSettings } from "./table.ts";

/** Pi's getters and setters for the terminal interface. */
export class TerminalAccessors extends ResourceAccessors {
  getThemeSetting(): string | undefined {
    return this.current.theme;
  }
  /** Undefined for a "light/dark" pair, where the terminal decides. */
  getTheme(): string | undefined {
    return this.current.theme?.includes("/") ? undefined : this.current.theme;
  }
  setTheme(theme: string): void {
    this.save({ theme });
  }
  getQuietStartup(): CurrentSettings["quietStartup"] {
    return this.current.quietStartup;
  }
  setQuietStartup(quietStartup: CurrentSettings["quietStartup"]): void {
    this.save({ quietStartup });
  }
  getHideThinkingBlock(): boolean {
    return this.current.hideThinkingBlock;
  }
  setHideThinkingBlock(hideThinkingBlock: boolean): void {
    this.save({ hideThinkingBlock });
  }
  getExternalEditorCommand(): string {
    const { VISUAL, EDITOR } = process.env;
    return this.current.externalEditor || VISUAL || EDITOR || (process.platform === "win32" ? "notepad" : "nano");
  }
  getDoubleEscapeAction(): CurrentSettings["doubleEscapeAction"] {
    return this.current.doubleEscapeAction;
  }
  setDoubleEscapeAction(doubleEscapeAction: CurrentSettings["doubleEscapeAction"]): void {
    this.save({ doubleEscapeAction });
  }
  getTreeFilterMode(): CurrentSettings["treeFilterMode"] {
    return this.current.treeFilterMode;
  }
  setTreeFilterMode(treeFilterMode: CurrentSettings["treeFilterMode"]): void {
    this.save({ treeFilterMode });
  }
  getEditorPaddingX(): number {
    return this.current.editorPaddingX;
  }
  setEditorPaddingX(editorPaddingX: number): void {
    this.save({ editorPaddingX });
  }
  getOutputPad(): 0 | 1 {
    return this.current.outputPad;
  }
  setOutputPad(outputPad: 0 | 1): void {
    this.save({ outputPad });
  }
  getAutocompleteMaxVisible(): number {
    return this.current.autocompleteMaxVisible;
  }
  setAutocompleteMaxVisible(autocompleteMaxVisible: number): void {
    this.save({ autocompleteMaxVisible });
  }
  getShowHardwareCursor(): boolean {
    return this.current.showHardwareCursor;
  }
  setShowHardwareCursor(showHardwareCursor: boolean): void {
    this.save({ showHardwareCursor });
  }
  getShowImages(): boolean {
    return this.current.terminal.showImages;
  }
  setShowImages(showImages: boolean): void {
    this.save({ terminal: { showImages } });
  }
  getImageWidthCells(): number {
    return this.current.terminal.imageWidthCells;
  }
  setImageWidthCells(imageWidthCells: number): void {
    this.save({ terminal: { imageWidthCells } });
  }
  getClearOnShrink(): boolean {
    return this.current.terminal.clearOnShrink;
  }
  setClearOnShrink(clearOnShrink: boolean): void {
    this.save({ terminal: { clearOnShrink } });
  }
  getShowTerminalProgress(): boolean {
    return this.current.terminal.showTerminalProgress;
  }
  setShowTerminalProgress(showTerminalProgress: boolean): void {
    this.save({ terminal: { showTerminalProgress } });
  }
  getCodeBlockIndent(): string {
    return this.current.markdown.codeBlockIndent;
  }
  getShowLinkUrls(): boolean {
    return this.current.markdown.showLinkUrls;
  }
  setShowLinkUrls(showLinkUrls: boolean): void {
    this.save({ markdown: { showLinkUrls } });
  }
}
