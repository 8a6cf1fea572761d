import { defineConfig } from "vitest/config";
import { catalogPlugin } from "./scripts/catalog/plugin.ts";

export default defineConfig({
  plugins: [catalogPlugin],
  test: {
    include: ["tests/**/*.test.ts"],
    setupFiles: ["tests/support/setup.ts"],
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
