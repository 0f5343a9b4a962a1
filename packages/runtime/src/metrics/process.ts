import { readdirSync, readFileSync } from 'node:fs';
import { createHistogram } from 'node:perf_hooks';
import { getHeapStatistics } from 'node:v8';
import { counter, gauge, single, type Family, type Sample } from './family.js';

const TICK_MS = 50;

/** Only Linux has `/proc`. Elsewhere the metric has no sample. */
function fromProc(read: () => number): Sample[] {
  return process.platform === 'linux' ? single(read()).filter(({ value }) => !Number.isNaN(value)) : [];
}

const numberIn = (file: string, pattern: RegExp): number => Number(pattern.exec(readFileSync(file, 'utf8'))?.[1]);

/**
 * The process, under the names that Go's client and prom-client give it. prom-client's own collectors would count CPU
 * only from the first scrape, and they start monitors that cannot be stopped.
 */
export function processFamilies(): Family[] {
  return [
    counter('process_cpu_seconds_total', 'User and system CPU time since launch.', () => {
      const { user, system } = process.cpuUsage();
      return single((user + system) / 1e6);
    }),
    gauge('process_start_time_seconds', 'When the process was launched.', () => single(performance.timeOrigin / 1000)),
    gauge('process_resident_memory_bytes', 'Resident memory.', () => single(process.memoryUsage.rss())),
    gauge('process_virtual_memory_bytes', 'Virtual memory.', () =>
      fromProc(() => numberIn('/proc/self/status', /^VmSize:\s+(\d+)/m) * 1024),
    ),
    gauge('process_open_fds', 'Open file descriptors.', () => fromProc(() => readdirSync('/proc/self/fd').length - 1)),
    gauge('process_max_fds', 'The limit of open file descriptors.', () =>
      fromProc(() => numberIn('/proc/self/limits', /^Max open files\s+(\d+)/m)),
    ),
    gauge('nodejs_heap_size_used_bytes', 'Heap in use.', () => single(getHeapStatistics().used_heap_size)),
    gauge('nodejs_heap_size_total_bytes', 'Heap allocated.', () => single(getHeapStatistics().total_heap_size)),
    gauge('nodejs_heap_size_limit_bytes', 'The heap size at which Node ends the process.', () =>
      single(getHeapStatistics().heap_size_limit),
    ),
    gauge('nodejs_external_memory_bytes', 'Buffers and other memory outside the heap.', () =>
      single(getHeapStatistics().external_memory),
    ),
  ];
}

/** How late a timer fires. It is the real event loop that is measured, so the injected clock has no part in it. */
export class LoopLag {
  readonly #microseconds = createHistogram({ figures: 2 });
  #timer: NodeJS.Timeout | undefined;
  #latest = { p50: 0, p99: 0, max: 0 };

  start(): void {
    let last = performance.now();
    this.#timer ??= setInterval(() => {
      const now = performance.now();
      this.#microseconds.record(Math.max(1, Math.round((now - last - TICK_MS) * 1000)));
      last = now;
    }, TICK_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** Ends the period that the metrics describe, and begins the next. */
  turnOver(): void {
    const lags = this.#microseconds;
    this.#latest = { p50: lags.percentile(50), p99: lags.percentile(99), max: lags.max };
    lags.reset();
  }

  families(): Family[] {
    return (['p50', 'p99', 'max'] as const).map((figure) =>
      gauge(`nodejs_eventloop_lag_${figure}_seconds`, `The ${figure} of event-loop lag since the last scrape.`, () =>
        single(this.#latest[figure] / 1e6),
      ),
    );
  }
}
