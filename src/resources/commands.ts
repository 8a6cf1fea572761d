import type { SourceInfo } from "../base/source-info.ts";
import { type PromptTemplate, parseCommandArgs, substituteArgs } from "./prompt-templates.ts";
import { skillBlock } from "./skill-text.ts";
import type { Skill } from "./skills.ts";

export type SlashCommandSource = "extension" | "prompt" | "skill";

export interface SlashCommandInfo {
  name: string;
  description?: string;
  source: SlashCommandSource;
  sourceInfo: SourceInfo;
}

export interface CommandResources {
  skills: readonly Skill[];
  prompts: readonly PromptTemplate[];
}

/** Replaces `/skill:name …` or `/template …` with what it stands for. Other text is returned as it is. */
export function expandInput(text: string, { skills, prompts }: CommandResources): string {
  const command = /^\/(\S+)/.exec(text)?.[1];
  if (!command) return text;
  const rest = text.slice(command.length + 1).trim();
  const skill = skills.find(({ name }) => `skill:${name}` === command);
  if (skill) return skillBlock(skill, rest);
  const template = prompts.find(({ name }) => name === command);
  return template ? substituteArgs(template.content, parseCommandArgs(rest)) : text;
}

/** The commands to offer. A skill that is not offered can still be typed. */
export function resourceCommands(
  { skills, prompts }: CommandResources,
  enableSkillCommands: boolean,
): SlashCommandInfo[] {
  const commands = (
    resources: readonly (Skill | PromptTemplate)[],
    source: SlashCommandSource,
    prefix = "",
  ): SlashCommandInfo[] =>
    resources.map(({ name, description, sourceInfo }) => ({ name: prefix + name, description, source, sourceInfo }));
  return [...commands(prompts, "prompt"), ...commands(enableSkillCommands ? skills : [], "skill", "skill:")];
}
