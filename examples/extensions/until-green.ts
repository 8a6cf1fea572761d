// Runs a check whenever the model thinks that it is done, and sends it back with the failure, as --verify does:
// pinion -e until-green.ts --check "npm test" -p "Fix the parser"
import { type ExtensionAPI, truncateTail } from "pinion-agent";

const MAX_ROUNDS = 3;

export default function untilGreen(pi: ExtensionAPI): void {
  let rounds = 0;
  pi.registerFlag("check", { type: "string", description: "A command that must pass before a run ends" });

  pi.on("before_agent_start", () => {
    rounds = 0;
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    const command = pi.getFlag("check");
    if (typeof command !== "string" || event.outcome !== "completed") return undefined;
    const { code, stdout, stderr } = await pi.exec("sh", ["-c", command], { signal: ctx.signal });
    if (code === 0) return undefined;
    if (rounds++ >= MAX_ROUNDS) return { fail: `The check still fails after ${MAX_ROUNDS} more tries: ${command}` };
    const content = `The check failed. Fix the cause.\n\n${truncateTail(stdout + stderr).content}`;
    return {
      entries: [...event.entries, { type: "custom_message", customType: "check", content, display: true }],
      continue: true,
    };
  });
}
