const FOREGROUNDS = [
  "accent",
  "border",
  "borderAccent",
  "borderMuted",
  "success",
  "error",
  "warning",
  "muted",
  "dim",
  "text",
  "thinkingText",
  "scrollbarTrack",
  "scrollbarThumb",
  "searchMatchText",
  "userMessageText",
  "customMessageText",
  "customMessageLabel",
  "toolTitle",
  "toolOutput",
  "mdHeading",
  "mdLink",
  "mdLinkUrl",
  "mdCode",
  "mdCodeBlock",
  "mdCodeBlockBorder",
  "mdQuote",
  "mdQuoteBorder",
  "mdHr",
  "mdListBullet",
  "toolDiffAdded",
  "toolDiffRemoved",
  "toolDiffContext",
  "syntaxComment",
  "syntaxKeyword",
  "syntaxFunction",
  "syntaxVariable",
  "syntaxString",
  "syntaxNumber",
  "syntaxType",
  "syntaxOperator",
  "syntaxPunctuation",
  "thinkingOff",
  "thinkingMinimal",
  "thinkingLow",
  "thinkingMedium",
  "thinkingHigh",
  "thinkingXhigh",
  "thinkingMax",
  "bashMode",
] as const;

const BACKGROUNDS = [
  "selectedBg",
  "searchMatchBg",
  "userMessageBg",
  "customMessageBg",
  "toolPendingBg",
  "toolSuccessBg",
  "toolErrorBg",
] as const;

const FALLBACKS = {
  scrollbarTrack: "muted",
  scrollbarThumb: "text",
  searchMatchBg: "selectedBg",
  searchMatchText: "text",
  thinkingMax: "thinkingXhigh",
} as const;

export type ThemeColor = (typeof FOREGROUNDS)[number];
export type ThemeBg = (typeof BACKGROUNDS)[number];
export type ThemeToken = ThemeColor | ThemeBg;

/** A colour as `parseColor` reads it, or "" for the terminal's own. */
export type ColorValue = string | number;
type OptionalToken = keyof typeof FALLBACKS;
export type ThemeValues = Record<Exclude<ThemeToken, OptionalToken>, ColorValue> &
  Partial<Record<OptionalToken, ColorValue>>;

export const THEME_TOKENS: readonly ThemeToken[] = [...FOREGROUNDS, ...BACKGROUNDS];

/** The token whose colour stands in when a theme leaves this one out. Undefined for a required token. */
export function fallbackOf(token: ThemeToken): ThemeToken | undefined {
  const fallbacks: Partial<Record<ThemeToken, ThemeToken>> = FALLBACKS;
  return fallbacks[token];
}
