import { UNATTENDED_VARIABLES } from "../unattended.ts";

const SAFE_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TERM|COLORTERM|NO_COLOR|CI|TZ|LANG|LANGUAGE|LC_[A-Z]+|AI_AGENT|PI_CODING_AGENT|PI_OFFLINE|PI_(SESSION_ID|PROVIDER|MODEL|REASONING_LEVEL)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;
const TOOLCHAINS = /^(VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|NVM_DIR|VOLTA_HOME|JAVA_HOME|GOROOT|RUSTUP_HOME)$/;
const NETWORK = /^((HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;

/** The home folder cannot be written, so what would go there goes to the private /tmp. */
const REDIRECTED = {
  TMPDIR: "/tmp",
  GIT_CONFIG_GLOBAL: "/tmp/.gitconfig",
  XDG_CACHE_HOME: "/tmp/.cache",
  npm_config_cache: "/tmp/.cache/npm",
  GOMODCACHE: "/tmp/.cache/go-mod",
};

/** Of what this process inherited, only known names pass. What the caller set for the command is its own to give. */
export function sandboxEnv(
  given: NodeJS.ProcessEnv,
  { network, passVariables = [] }: { network?: boolean; passVariables?: string[] },
): NodeJS.ProcessEnv {
  const passes = ([name, value]: [string, string | undefined]): boolean =>
    value !== process.env[name] ||
    value === UNATTENDED_VARIABLES[name] ||
    passVariables.includes(name) ||
    SAFE_VARIABLES.test(name) ||
    TOOLCHAINS.test(name) ||
    // A proxy's address may hold a password.
    (network === true && NETWORK.test(name) && !value?.includes("@"));
  return { ...REDIRECTED, ...Object.fromEntries(Object.entries(given).filter(passes)) };
}
