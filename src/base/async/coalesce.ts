/** Runs `work` one at a time. The calls made during one run share the next. `work` must not reject. */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let current: Promise<void> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    next ??= current.then(() => {
      current = next ?? current;
      next = undefined;
      return work();
    });
    return next;
  };
}
