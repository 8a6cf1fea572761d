/** Calls `make` at the first use only. Node resolves a module's path anew at each `import()`, which a turn need not pay. */
export function once<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}
