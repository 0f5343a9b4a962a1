import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout } from 'node:timers/promises';

/** Holds what a piece of work has built, until it is released. */
export type Built = () => Promise<void> | void;

function retainedBytes(): number {
  if (!globalThis.gc) throw new Error('Run this with --expose-gc.');
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

/**
 * What `work` costs for each of its `size` items. Both sizes do `total` items in all, after a warm-up, or else the
 * compiler's start would be charged to the smaller one and hide any growth.
 */
export async function costOf(
  size: number,
  total: number,
  work: () => Promise<Built> | Built,
): Promise<[microseconds: number, bytes: number]> {
  await (
    await work()
  )();
  retainedBytes();
  const started = process.cpuUsage();
  for (let done = 0; done < total; done += size) await (await work())();
  const { user, system } = process.cpuUsage(started);
  const before = retainedBytes();
  const release = await work();
  const bytes = retainedBytes() - before;
  await release();
  return [(user + system) / total, bytes / size];
}

/** The longest time, in milliseconds, that a timer had to wait during `work`. */
export async function longestBlock(work: () => Promise<void>): Promise<number> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  delays.enable();
  // A delay is the time between two ticks, so there must be one before the work and one after it.
  await setTimeout(5);
  await work();
  await setTimeout(5);
  delays.disable();
  return delays.max / 1e6;
}
