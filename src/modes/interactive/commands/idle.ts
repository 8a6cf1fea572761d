import { UsageError } from "../../../base/errors.ts";
import { mainKey } from "../../../tui/keys/hints.ts";
import type { App } from "../app.ts";

export function assertIdle({ session }: App): void {
  if (!session.isIdle) throw new UsageError(`Stop the run first, with ${mainKey("app.interrupt")}.`);
}
