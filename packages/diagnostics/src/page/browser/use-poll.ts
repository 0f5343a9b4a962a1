import { useLayoutEffect, useState } from 'preact/hooks';

const INTERVAL_MS = 1000;
const TIMEOUT_MS = 10_000;

export interface Polled<T> {
  /** The last good answer. It stays through failures, and until the next path has one. */
  readonly data?: T | undefined;
  /** The path that `data` answers. */
  readonly dataPath?: string | undefined;
  readonly problem?: Problem | undefined;
}

export interface Problem {
  readonly path: string;
  /** Whether the program knows nothing of what the path asks about. An earlier answer then no longer holds. */
  readonly gone?: boolean;
  /** What the program said. Absent if it did not answer. */
  readonly refusal?: string | undefined;
}

async function ask<T>(path: string, signal: AbortSignal): Promise<Polled<T>> {
  try {
    const response = await fetch(path, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) });
    if (response.ok) return { data: (await response.json()) as T, dataPath: path, problem: undefined };
    const refusal = (await response.text()).trim() || `It answered ${response.status}.`;
    return { problem: { path, refusal, gone: response.status === 404 } };
  } catch {
    return { problem: { path } };
  }
}

/** Asks again after each answer, while the tab is in view. When paused, it asks only once for each path. */
export function usePoll<T>(path: string | undefined, paused: boolean): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  useLayoutEffect(() => {
    if (path === undefined || (paused && polled.dataPath === path)) return undefined;
    const stopped = new AbortController();
    let timer: number | undefined;
    const poll = async (first: boolean): Promise<void> => {
      const began = performance.now();
      if (first || !document.hidden) {
        const answer = await ask<T>(path, stopped.signal);
        if (stopped.signal.aborted) return;
        setPolled((last) => ({ ...last, ...answer }));
      }
      // Answers are made on the thread that reconciles, so a slow one is asked for less often.
      const restMs = Math.min(Math.max(INTERVAL_MS, 10 * (performance.now() - began)), 5 * INTERVAL_MS);
      if (!paused) timer = setTimeout(() => void poll(false), restMs);
    };
    void poll(true);
    return () => {
      stopped.abort();
      clearTimeout(timer);
    };
  }, [path, paused]);
  return polled.problem?.path === path ? polled : { ...polled, problem: undefined };
}
