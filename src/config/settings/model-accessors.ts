import { LayeredSettings } from "./layers.ts";
import type { CurrentSettings, ThinkingBudgetsSettings, ThinkingLevelSetting } from "./table.ts";

/** Pi's getters and setters for the choice of model and for requests to it. */
export class ModelAccessors extends LayeredSettings {
  getDefaultProvider(): string | undefined {
    return this.current.defaultProvider;
  }
  setDefaultProvider(defaultProvider: string): void {
    this.save({ defaultProvider });
  }
  getDefaultModel(): string | undefined {
    return this.current.defaultModel;
  }
  setDefaultModel(defaultModel: string): void {
    this.save({ defaultModel });
  }
  setDefaultModelAndProvider(defaultProvider: string, defaultModel: string): void {
    this.save({ defaultProvider, defaultModel });
  }
  getEnabledModels(): string[] | undefined {
    return this.current.enabledModels;
  }
  setEnabledModels(enabledModels: string[] | undefined): void {
    this.save({ enabledModels });
  }
  getDefaultThinkingLevel(): ThinkingLevelSetting | undefined {
    return this.current.defaultThinkingLevel;
  }
  setDefaultThinkingLevel(defaultThinkingLevel: ThinkingLevelSetting): void {
    this.save({ defaultThinkingLevel });
  }
  getAllModelThinkingLevels(): Record<string, ThinkingLevelSetting> {
    return this.current.modelThinkingLevels;
  }
  getModelThinkingLevel(provider: string, modelId: string): ThinkingLevelSetting | undefined {
    return this.current.modelThinkingLevels[`${provider}/${modelId}`];
  }
  setModelThinkingLevel(provider: string, modelId: string, level: ThinkingLevelSetting): void {
    this.save({ modelThinkingLevels: { [`${provider}/${modelId}`]: level } });
  }
  removeModelThinkingLevel(provider: string, modelId: string): void {
    this.save({ modelThinkingLevels: { [`${provider}/${modelId}`]: undefined as never } });
  }
  getThinkingBudgets(): ThinkingBudgetsSettings | undefined {
    return this.written.thinkingBudgets;
  }
  getRetryEnabled(): boolean {
    return this.current.retry.enabled;
  }
  setRetryEnabled(enabled: boolean): void {
    this.save({ retry: { enabled } });
  }
  getRetrySettings(): Omit<CurrentSettings["retry"], "provider"> {
    const { provider: _provider, ...retry } = this.current.retry;
    return retry;
  }
  getProviderRetrySettings(): CurrentSettings["retry"]["provider"] {
    return this.current.retry.provider;
  }
  getHttpIdleTimeoutMs(): number {
    return this.current.httpIdleTimeoutMs;
  }
  setHttpIdleTimeoutMs(httpIdleTimeoutMs: number): void {
    this.save({ httpIdleTimeoutMs });
  }
  getImageAutoResize(): boolean {
    return this.current.images.autoResize;
  }
  setImageAutoResize(autoResize: boolean): void {
    this.save({ images: { autoResize } });
  }
  getBlockImages(): boolean {
    return this.current.images.blockImages;
  }
  setBlockImages(blockImages: boolean): void {
    this.save({ images: { blockImages } });
  }
}
