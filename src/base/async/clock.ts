/** Milliseconds on a clock that never goes back. The first use of `performance` would load nine of Node's modules. */
export function monotonicMs(): number {
  return process.uptime() * 1000;
}
