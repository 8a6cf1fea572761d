import { writeFileSync } from "node:fs";

export default function stageExtension(pi) {
  writeFileSync(process.env.STAGE_PID_FILE, String(process.pid));
  process.stderr.write("The stage's extension is loaded.\n");
  pi.registerCommand("handled", { handler: () => {} });
  pi.registerTool({
    name: "ask",
    description: "Asks the user three things.",
    parameters: { type: "object", properties: {} },
    async execute(_id, _args, _signal, _onUpdate, { ui }) {
      const answers = [
        await ui.confirm("Sure?", "Really"),
        await ui.select("Which?", ["a", "b"]),
        await ui.input("Name?"),
      ];
      return { content: [{ type: "text", text: JSON.stringify(answers) }] };
    },
  });
}
