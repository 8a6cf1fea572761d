// The least that a Node program can do for each workload. It checks nothing, keeps no session and has no settings.
// node bare.mjs MODEL_URL WORKLOAD [PATH or COUNT]
const fs = process.getBuiltinModule("node:fs");
const [url, workload, subject = ""] = process.argv.slice(2);

/** @typedef {{ content?: string, tool_calls?: [{ function: { arguments: string } }] }} Delta */

/** @type {(messages: string[], show?: (deltas: Delta[]) => void) => Promise<string>} */
function ask(messages, show) {
  const { request } = process.getBuiltinModule("node:http");
  return new Promise((resolve) => {
    let [partial, said] = ["", ""];
    /** @type {(text: string) => void} */
    const take = (text) => {
      const events = (partial + text).split("\n\n");
      partial = events.pop() ?? "";
      /** @type {Delta[]} */
      const deltas = events.filter((event) => event.endsWith("}")).map((e) => JSON.parse(e.slice(6)).choices[0].delta);
      for (const { content, tool_calls } of deltas) said += content ?? tool_calls?.[0].function.arguments ?? "";
      show?.(deltas);
    };
    request(`${url}/chat/completions`, { method: "POST" }, (response) => {
      response.setEncoding("utf8").on("data", take);
      response.on("end", () => resolve(said));
    }).end(`{"messages":[${messages}]}`);
  });
}

/** Runs tools until the reply is not a call. @type {(...texts: string[]) => Promise<void>} */
async function converse(...texts) {
  const messages = texts.map((content) => JSON.stringify({ content }));
  for (;;) {
    const said = await ask(messages);
    if (!said.startsWith("{")) return void fs.writeSync(1, `${said}\n`);
    const { path, content } = JSON.parse(said);
    if (content) fs.writeFileSync(path, content);
    messages.push(JSON.stringify({ content: content ? said : fs.readFileSync(path, "utf8") }));
  }
}

/** @type {(path: string) => string} */
function sinceLastCompaction(path) {
  const end = Buffer.allocUnsafe(2 ** 20);
  fs.readSync(fs.openSync(path, "r"), end, 0, end.length, fs.statSync(path).size - end.length);
  return end.toString("utf8", end.lastIndexOf('{"type":"compaction"'));
}

/** @type {Record<string, () => unknown>} */
const WORKLOADS = {
  rpc: () =>
    process.stdin.on("data", (line) => fs.writeSync(1, `{"type":"response","to":${line}`.replace("\n", "}\n"))),
  print: () => converse("Go."),
  extensions: () => converse(...fs.readdirSync(subject).map((name) => fs.readFileSync(`${subject}/${name}`, "utf8"))),
  resume: () => converse(sinceLastCompaction(subject)),
  json: () =>
    ask([], (deltas) =>
      process.stdout.write(deltas.map((delta) => `${JSON.stringify({ type: "text_delta", delta })}\n`).join("")),
    ),
  sessions: async () =>
    fs.writeSync(1, (await Promise.all(Array.from({ length: Number(subject) }, () => ask([])))).join("\n")),
};
WORKLOADS[String(workload)]?.();
