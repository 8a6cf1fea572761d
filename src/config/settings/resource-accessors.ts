import { SessionAccessors } from "./session-accessors.ts";
import type { DefaultProjectTrust, PackageSource } from "./table.ts";

/**
 * Pi's getters and setters for what is loaded. A getter gives the topmost list. Each scope's paths are relative to its
 * own folder, so a loader reads `getGlobalSettings` and `getProjectSettings` instead.
 */
export class ResourceAccessors extends SessionAccessors {
  getDefaultProjectTrust(): DefaultProjectTrust {
    return this.current.defaultProjectTrust;
  }
  setDefaultProjectTrust(defaultProjectTrust: DefaultProjectTrust): void {
    this.save({ defaultProjectTrust });
  }
  getPackages(): PackageSource[] {
    return this.current.packages;
  }
  setPackages(packages: PackageSource[]): void {
    this.save({ packages });
  }
  setProjectPackages(packages: PackageSource[]): void {
    this.save({ packages }, "project");
  }
  getExtensionPaths(): string[] {
    return this.current.extensions;
  }
  setExtensionPaths(extensions: string[]): void {
    this.save({ extensions });
  }
  setProjectExtensionPaths(extensions: string[]): void {
    this.save({ extensions }, "project");
  }
  getSkillPaths(): string[] {
    return this.current.skills;
  }
  setSkillPaths(skills: string[]): void {
    this.save({ skills });
  }
  setProjectSkillPaths(skills: string[]): void {
    this.save({ skills }, "project");
  }
  getPromptTemplatePaths(): string[] {
    return this.current.prompts;
  }
  setPromptTemplatePaths(prompts: string[]): void {
    this.save({ prompts });
  }
  setProjectPromptTemplatePaths(prompts: string[]): void {
    this.save({ prompts }, "project");
  }
  getThemePaths(): string[] {
    return this.current.themes;
  }
  setThemePaths(themes: string[]): void {
    this.save({ themes });
  }
  setProjectThemePaths(themes: string[]): void {
    this.save({ themes }, "project");
  }
  getEnableSkillCommands(): boolean {
    return this.current.enableSkillCommands;
  }
  setEnableSkillCommands(enableSkillCommands: boolean): void {
    this.save({ enableSkillCommands });
  }
  getNpmCommand(): string[] | undefined {
    return this.current.npmCommand;
  }
  setNpmCommand(npmCommand: string[] | undefined): void {
    this.save({ npmCommand });
  }
}
