/** @type {typeof import("../../src/client.ts")} */
const { RpcClient } = await import(new URL("../../dist/client.js", import.meta.url).href);

const [cwd, ...command] = process.argv.slice(2);
const client = new RpcClient({ cwd, command });
await client.start();
let deltas = 0;
client.onEvent((event) => {
  if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta") deltas++;
});
const start = performance.now();
await client.run("Go");
console.log(`${deltas} ${performance.now() - start}`);
await client.stop();
