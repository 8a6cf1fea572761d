// Runs before the build, in a folder where nothing may be installed yet: `npm install --global` leaves out the build tools.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

const { npm_config_global: isGlobal, npm_config_install_links: copies, _PACOTE_NO_PREPARE_: gitUrl } = process.env;

if (isGlobal === "true" && !existsSync("node_modules/rolldown")) {
  if (gitUrl && copies !== "true") {
    console.error("Add --install-links. Without it, npm links pinion to a temporary clone, which it then deletes.");
    process.exit(1);
  }
  execSync("npm ci --global=false --prefix=. --include=dev --ignore-scripts", { stdio: ["ignore", 2, 2] });
}
