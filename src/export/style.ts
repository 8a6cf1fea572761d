import { html, type Markup } from "./markup.ts";

export const STYLE: Markup = html`<style>
:root {
  color-scheme: light dark;
  --page: #fff; --text: #1f2328; --quiet: #59636e; --line: #d8dee4; --panel: #f6f8fa;
  --accent: #0b5fcc; --user: #edf4ff; --error: #c0212f; --added: #d8f7df; --removed: #ffe3e1;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #14171c; --text: #e3e8ee; --quiet: #9aa4b0; --line: #333b45; --panel: #1c2128;
    --accent: #79b3ff; --user: #1a2638; --error: #ff8a85; --added: #173a25; --removed: #482025;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 54rem; margin: 0 auto; padding: 2rem 1rem 4rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 16px/1.55 system-ui, sans-serif;
}
body > header { margin-bottom: 1.5rem; border-bottom: 1px solid var(--line); }
h1 { margin: 0; font-size: 1.5rem; line-height: 1.3; }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2rem; }
dd { margin: 0; font-weight: 600; }
dt, time, .note { color: var(--quiet); font-size: .8rem; }
.note { margin: .6rem 0 .2rem; }
a { color: var(--accent); }
img { display: block; max-width: 100%; max-height: 32rem; margin: .5rem 0; border-radius: 6px; }
pre, code { font: .85rem/1.5 ui-monospace, Menlo, Consolas, monospace; }
pre {
  max-height: 36rem; margin: 0 0 .5rem; padding: .6rem .8rem; overflow: auto; white-space: pre-wrap;
  background: var(--panel); border-radius: 6px;
}
.card { margin: 1.75rem 0 1rem; padding: .7rem 1rem; background: var(--panel); border-radius: 8px; }
.card > header { display: flex; justify-content: space-between; align-items: baseline; font-size: .85rem; }
.user { background: var(--user); }
.typed { white-space: pre-wrap; }
.prose :is(p, ul, ol, pre, table, blockquote) { margin: .6rem 0; }
.prose :is(h1, h2, h3, h4) { margin: 1.1rem 0 .4rem; font-size: 1.1rem; }
.prose :not(pre) > code { padding: .1em .3em; background: var(--panel); border-radius: 4px; }
blockquote { padding-left: 1rem; color: var(--quiet); border-left: 3px solid var(--line); }
table { display: block; overflow-x: auto; overflow-wrap: normal; border-collapse: collapse; }
th, td { padding: .3rem .7rem; border: 1px solid var(--line); }
details { margin: .4rem 0; border: 1px solid var(--line); border-radius: 6px; }
summary { display: flex; gap: .6rem; align-items: baseline; padding: .3rem .7rem; font-size: .9rem; cursor: pointer; }
summary::-webkit-details-marker { display: none; }
summary::before { content: "▸"; color: var(--quiet); }
[open] > summary::before { content: "▾"; }
summary > * { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
summary > :is(b, .error) { flex: none; }
.body { padding: 0 .8rem .4rem; }
.aside { color: var(--quiet); border-color: transparent; }
.summary { margin: 1.25rem 0; border-color: var(--accent); }
.branch { margin: 1.25rem 0; border-style: dashed; }
.error { margin: .3rem 0; color: var(--error); }
.error:empty { display: none; }
summary > .error { margin: 0 0 0 auto; }
.label { width: fit-content; margin: 1rem 0 .3rem; padding: 0 .6rem; color: var(--accent); font-size: .8rem; border: 1px solid; border-radius: 1rem; }
.diff { padding: .4rem 0; }
.diff > * { display: block; padding: 0 .8rem; text-decoration: none; }
.diff ins { background: var(--added); }
.diff del { background: var(--removed); }
</style>`;
