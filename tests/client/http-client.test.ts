import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { HttpClient, HttpSessions } from "../../src/client.ts";

const headers = { "pinion-event-id": "7" };
const unreachable = () => Promise.reject(new TypeError("fetch failed", { cause: new Error("connect ECONNREFUSED") }));
const refuse = (status, more = {}) => Response.json({ error: "Not now." }, { status, headers: more });
const succeed = () => Response.json({ type: "response", success: true, data: {} }, { headers });
const silentStream = ({ signal }) =>
  new Response(new ReadableStream({ start: (c) => signal.addEventListener("abort", () => c.error(signal.reason)) }), {
    headers,
  });

/** A client whose server is two scripts. Past their ends, streams stay silent and commands succeed. */
function scripted({ streams = [], commands = [], ...options } = {}) {
  const calls = [];
  const fetch = async (url, init) => {
    calls.push({ url, ...init });
    return (init.body ? (commands.shift() ?? succeed) : (streams.shift() ?? silentStream))(init);
  };
  const client = new HttpClient({ url: "http://127.0.0.1/agent/#token=t", sessionId: "s", fetch, ...options });
  const states = [];
  client.onConnectionChange((state) => states.push(state));
  onTestFinished(() => client.stop());
  return { client, calls, states };
}

afterEach(() => void vi.useRealTimers());

test("a connection that goes silent is replaced, and resumes where it started", async () => {
  vi.useFakeTimers();
  const { client, calls, states } = scripted({ streams: [silentStream, () => refuse(503), unreachable] });
  await client.start();
  await vi.advanceTimersByTimeAsync(50_000);
  expect(states).toEqual(["connected", "reconnecting", "connected"]);
  expect(calls.at(-1)).toMatchObject({
    url: "http://127.0.0.1/agent/v1/sessions/s/events",
    headers: { authorization: "Bearer t", "last-event-id": "7" },
  });
});

test("a server that stays away fails the waiting run, and the client can be started again", async () => {
  vi.useFakeTimers();
  const streams = [silentStream, ...Array(100).fill(unreachable)];
  const { client, states } = scripted({ streams });
  await client.start();
  const failed = expect(client.run("go")).rejects.toThrow(
    "No answer from http://127.0.0.1/agent (connect ECONNREFUSED)",
  );
  await vi.advanceTimersByTimeAsync(110_000);
  await failed;
  streams.length = 0;
  await client.start();
  await client.stop();
  await vi.advanceTimersByTimeAsync(0);
  expect([...states, vi.getTimerCount()]).toEqual(["connected", "reconnecting", "closed", "connected", "closed", 0]);
});

test("a 503 is waited out, and a 429 goes to the caller with its delay", async () => {
  vi.useFakeTimers();
  const later = { "retry-after": "2" };
  const { client, calls } = scripted({ commands: [succeed, () => refuse(503, later), () => refuse(429, later)] });
  await client.start();
  const refused = expect(client.bash("true")).rejects.toMatchObject({ status: 429, retryAfterMs: 2000 });
  await vi.advanceTimersByTimeAsync(2000);
  expect(calls).toHaveLength(3);
  await vi.advanceTimersByTimeAsync(100);
  await refused;
});

test("a wrong address fails the start at once, and says why", async () => {
  await expect(scripted({ streams: [unreachable] }).client.start()).rejects.toThrow("ECONNREFUSED");
  await expect(scripted({ streams: [() => new Response("<html>")] }).client.start()).rejects.toThrow("not as a Pinion");
  expect(() => new HttpClient({ url: "localhost:8080" })).toThrow("whole address");
  expect(() => new HttpSessions({ url: "http://127.0.0.1", token: "sec\nret" })).toThrow(/^The token has a character/);
});

test("a stop during the start leaves no connection", async () => {
  const { client, calls } = scripted({ sessionId: undefined, commands: [() => Response.json({ id: "s" })] });
  const starting = client.start();
  await client.stop();
  await expect(starting).rejects.toThrow("stopped");
  expect(calls).toHaveLength(1);
});
