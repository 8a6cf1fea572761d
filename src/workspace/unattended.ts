/** What keeps programs from waiting for a person. Git takes the text that it proposed; other editing fails. */
export const UNATTENDED_VARIABLES: Readonly<Record<string, string>> = {
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  SUDO_ASKPASS: "",
  GPG_TTY: "",
  DEBIAN_FRONTEND: "noninteractive",
};
