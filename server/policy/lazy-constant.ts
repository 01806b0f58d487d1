/** Wraps a constant that is costly to compute, so that a program which never needs it does not pay for it. */
export function lazyConstant<Value extends object>(compute: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= compute());
}
