export type Awaitable<T> = T | PromiseLike<T>;

// Most handlers answer at once, and a turn consults dozens. Waiting for each would cost more than their work.

export function isPromiseLike<T>(value: Awaitable<T>): value is PromiseLike<T> {
  return typeof (value as Partial<PromiseLike<T>> | undefined)?.then === "function";
}

/** `next(value)`: at once, unless the value must be waited for. */
export function andThen<T, Result>(value: Awaitable<T>, next: (value: T) => Awaitable<Result>): Awaitable<Result> {
  return isPromiseLike(value) ? value.then(next) : next(value);
}

/** `work` for every item, all begun together. It gives a promise only if one of them does, or throws. */
export function mapTogether<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Awaitable<Result>,
): Awaitable<Result[]> {
  const results = items.map((item) => {
    try {
      return work(item);
    } catch (error) {
      // Throwing would leave the rejections of earlier items unhandled.
      return Promise.reject(error);
    }
  });
  return results.some(isPromiseLike) ? Promise.all(results) : (results as Result[]);
}
