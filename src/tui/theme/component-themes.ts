// Each function looks its colour up when it is called, so these follow a change of theme.
import type { SelectListTheme } from "../components/select-list.ts";
import type { SettingsListTheme } from "../components/settings-list.ts";
import type { EditorTheme } from "../editor/editor.ts";
import { highlightCode } from "../markdown/highlight.ts";
import type { MarkdownTheme } from "../markdown/theme.ts";
import { theme } from "./current.ts";
import type { ThemeColor } from "./tokens.ts";

function paint(color: ThemeColor): (text: string) => string {
  return (text) => theme.fg(color, text);
}

export function getMarkdownTheme(): MarkdownTheme {
  return {
    heading: paint("mdHeading"),
    link: paint("mdLink"),
    linkUrl: paint("mdLinkUrl"),
    code: paint("mdCode"),
    codeBlock: paint("mdCodeBlock"),
    codeBlockBorder: paint("mdCodeBlockBorder"),
    quote: paint("mdQuote"),
    quoteBorder: paint("mdQuoteBorder"),
    hr: paint("mdHr"),
    listBullet: paint("mdListBullet"),
    bold: (text) => theme.bold(text),
    italic: (text) => theme.italic(text),
    strikethrough: (text) => theme.strikethrough(text),
    underline: (text) => theme.underline(text),
    highlightCode,
  };
}

export function getSelectListTheme(): SelectListTheme {
  return {
    selectedPrefix: paint("accent"),
    selectedText: paint("accent"),
    description: paint("muted"),
    scrollInfo: paint("dim"),
    noMatch: paint("muted"),
  };
}

export function getSettingsListTheme(): SettingsListTheme {
  return {
    label: (text, selected) => theme.fg(selected ? "accent" : "text", text),
    value: (text, selected) => theme.fg(selected ? "accent" : "muted", text),
    description: paint("muted"),
    get cursor(): string {
      return theme.fg("accent", "→ ");
    },
    hint: paint("dim"),
  };
}

export function getEditorTheme(): EditorTheme {
  return { borderColor: paint("borderMuted"), selectList: getSelectListTheme() };
}
