export function median(numbers: number[]): number {
  return numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)] ?? Number.NaN;
}

export function countOf(flag: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${flag} must be a whole number above 0, not "${text}".`);
  return Number(text);
}

/** A target that is missed makes the exit code 1. */
export function verdict(isMet: boolean, line: string): void {
  console.log(`${isMet ? "ok    " : "MISSED"} ${line}`);
  if (!isMet) process.exitCode = 1;
}

/** `only` names some of them, with commas between. */
export async function runWorkloads(only: string | undefined, all: Record<string, () => Promise<void>>): Promise<void> {
  for (const name of only?.split(",") ?? Object.keys(all)) {
    const workload = all[name];
    if (!workload) throw new Error(`There is no workload "${name}". Choose from ${Object.keys(all).join(", ")}.`);
    await workload();
  }
}
