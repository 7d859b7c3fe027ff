import { effect, signal } from "@preact/signals";

export interface Loaded<K, T> {
  /** What `data` or `error` was loaded for. */
  key?: K;
  data?: T;
  error?: Error;
  loading: boolean;
}

/**
 * Loads whenever the signals behind `wanted` give another key, and is empty while they give none.
 * One request runs at a time, so a burst of changes costs two and answers never overtake.
 * With `keepsData`, an error stands beside the last data instead of replacing it.
 */
export function resource<K, T>(
  wanted: () => K | undefined,
  load: (key: K, before?: T) => Promise<T>,
  { keepsData = false } = {},
) {
  const state = signal<Loaded<K, T>>({ loading: false });
  const attempt = signal(0);
  let next: K | undefined;
  let last: string | undefined;
  let isWanted = false;

  async function drain() {
    state.value = { ...state.peek(), loading: true };
    while (next !== undefined) {
      const key = next;
      next = undefined;
      const outcome = await load(key, state.peek().data).then(
        (data) => ({ data }),
        (error: unknown) => ({
          error: error as Error,
          data: keepsData ? state.peek().data : undefined,
        }),
      );
      state.value = { ...(isWanted && { key, ...outcome }), loading: true };
    }
    state.value = { ...state.peek(), loading: false };
  }

  const dispose = effect(() => {
    const key = wanted();
    const asked = JSON.stringify([key, attempt.value]);
    if (asked === last) return;
    [next, last, isWanted] = [key, asked, key !== undefined];
    if (key === undefined) {
      state.value = { loading: state.peek().loading };
      return;
    }
    // Later, so that the signals which `load` reads do not count as part of the key.
    queueMicrotask(() => {
      if (!state.peek().loading) void drain();
    });
  });
  const reload = () => {
    attempt.value++;
  };
  return { state, dispose, reload };
}
