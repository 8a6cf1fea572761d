// What the model is told of its sandbox, so that it neither fights a refusal nor mistakes it for a fault in the project.
import type { SandboxOptions } from "./options.ts";

const NO_NETWORK =
  /could not resolve|name resolution|name or service not known|network is unreachable|ENOTFOUND|EAI_AGAIN|ENETUNREACH|unknown ?host|dial tcp/i;
const WRITABLE = "Only the working directory, /tmp and package caches can be written";

export function describeSandbox(options: SandboxOptions): string {
  const { memoryMb, processes, tmpMb } = options.limits ?? {};
  const limits = [
    memoryMb && `${memoryMb} MB of memory`,
    processes && `${processes} processes`,
    tmpMb && `${tmpMb} MB in /tmp`,
  ];
  return [
    `Your tools run in a sandbox, which you cannot change. ${WRITABLE}, and the home folder is hidden.`,
    "Git's hooks and configuration are read-only.",
    describeNetwork(options),
    ...(limits.some(Boolean) ? [`The limits are ${limits.filter(Boolean).join(", ")}.`] : []),
  ].join(" ");
}

/** Why the sandbox may have made a command fail, judged by the end of its output. */
export function explainFailure(output: string, options: SandboxOptions): string[] {
  const { tmpMb, processes } = options.limits ?? {};
  return [
    /read-only file system|EROFS|resource busy|EBUSY/i.test(output) &&
      `${WRITABLE}, and there nothing that runs outside the sandbox, such as git's hooks and configuration.`,
    !options.network && NO_NETWORK.test(output) && describeNetwork(options),
    tmpMb && /no space left|ENOSPC/i.test(output) && `/tmp holds at most ${tmpMb} MB.`,
    processes &&
      /cannot fork|fork: |resource temporarily unavailable|EAGAIN/i.test(output) &&
      `At most ${processes} processes and threads can run.`,
  ].filter((note) => typeof note === "string");
}

function describeNetwork({ network, allowDomains = [] }: SandboxOptions): string {
  if (network) return "The network is open.";
  if (allowDomains.length > 0) return `The network reaches only ${allowDomains.join(", ")}, through $HTTPS_PROXY.`;
  return "There is no network, but servers that you start answer on localhost.";
}
