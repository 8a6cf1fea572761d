// `npm start`: builds what is missing, then runs the command line in the folder that npm was called from.
import "./ensure-built.mjs";

process.chdir(process.env.INIT_CWD ?? ".");
await import(new URL("../dist/cli.cjs", import.meta.url).href);
