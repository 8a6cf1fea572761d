/** How one server differs from its wire API's usual behaviour. */
export interface Compat {
  supportsDeveloperRole?: boolean;
}
