// Run as a program, by `standBy`.
import { cleanUp } from "../workspace/sandbox/cleanup.ts";

const [leftovers = "", namespace = ""] = process.argv.slice(2);
void cleanUp(JSON.parse(leftovers), namespace);
