/** Made by scripts/catalog while bundling or testing. */
declare module "virtual:catalog" {
  /** By provider, the JSON text of its `CatalogRow`s. Text costs start-up nothing until it is parsed. */
  const catalog: Readonly<Record<string, string>>;
  export default catalog;
}
