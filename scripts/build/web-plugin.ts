import { basename } from "node:path";
import { build } from "esbuild";
import type { Plugin } from "rolldown";

/** Builds the page into `dist/web/`. It goes through esbuild, which also bundles style sheets. */
export const webPlugin: Plugin = {
  name: "web",
  async generateBundle() {
    const { outputFiles } = await build({
      entryPoints: ["web/app.tsx", "web/app.css", "web/index.html", "web/icon.svg"],
      loader: { ".html": "copy", ".svg": "copy" },
      outdir: "dist/web",
      format: "esm",
      target: "es2023",
      bundle: true,
      minify: true,
      write: false,
    });
    for (const { path, contents } of outputFiles)
      this.emitFile({ type: "asset", fileName: `web/${basename(path)}`, source: contents });
  },
};
