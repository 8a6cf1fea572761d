import { PROVIDERS } from "../ai/providers/table.ts";
import { LOCAL_PROVIDER } from "./local/model.ts";
import { Provider } from "./provider.ts";
import { type ModelOverride, mergeOverride, type ProviderConfig } from "./provider-config.ts";

/** Every provider that one runtime knows. Those that the user set up come first. */
export class ProviderSet {
  readonly #registered = new Map<string, ProviderConfig>();
  #file = new Map<string, ProviderConfig>();
  #composed = new Map<string, Provider>();
  /** From an entry named `local` that names no server, and so is about the model in this process. */
  localOverrides: Record<string, ModelOverride> = {};

  /** Takes what `models.json` holds. If any of it is refused, nothing changes. */
  load(configs: Record<string, ProviderConfig>): void {
    const file = new Map(Object.entries(configs));
    const local = file.get(LOCAL_PROVIDER);
    const isAboutProcess = local && !local.baseUrl && !local.models?.length;
    if (isAboutProcess) file.delete(LOCAL_PROVIDER);
    this.#composed = new Map([...file].map(([id, config]) => [id, new Provider(id, config, this.#registered.get(id))]));
    this.#file = file;
    this.localOverrides = (isAboutProcess && local.modelOverrides) || {};
  }

  /** Fields that `config` leaves out keep their registered values, so registering twice is the same as once. */
  register(id: string, config: ProviderConfig): void {
    const merged = mergeOverride(this.#registered.get(id) ?? {}, config);
    this.#composed.set(id, new Provider(id, this.#file.get(id), merged));
    this.#registered.set(id, merged);
  }

  unregister(id: string): void {
    if (this.#registered.delete(id)) this.#composed.delete(id);
  }

  get registered(): ReadonlyMap<string, ProviderConfig> {
    return this.#registered;
  }

  /** Those that `models.json` or a program says anything about. */
  configuredIds(): string[] {
    return [...new Set([...this.#file.keys(), ...this.#registered.keys()])];
  }

  ids(): string[] {
    return [...new Set([...this.configuredIds(), ...PROVIDERS.keys()])];
  }

  get(id: string): Provider | undefined {
    const known = this.#composed.get(id);
    if (known || !(PROVIDERS.has(id) || this.#file.has(id) || this.#registered.has(id))) return known;
    const provider = new Provider(id, this.#file.get(id), this.#registered.get(id));
    this.#composed.set(id, provider);
    return provider;
  }
}
