import { KeelsonError, parseDuration } from '@keelson/kube';

export interface ElectionConfig {
  /** How long other replicas wait, after the last renewal that they saw, before they may acquire a Lease. */
  readonly leaseMs: number;
  /** How long after sending a renewal the holder may still write. */
  readonly renewDeadlineMs: number;
  /** How often a Lease is renewed. */
  readonly retryMs: number;
  readonly buckets: number;
}

const MAX_BUCKETS = 64;

type Data = Readonly<Record<string, string>>;

function duration(data: Data, key: string, camelCase: string, fallback: string): number {
  const text = (data[key] ?? data[camelCase] ?? fallback).trim();
  const refusal = new KeelsonError(`${key} is "${text}". Give a duration from 10ms to 1h, such as ${fallback}.`);
  let ms: number;
  try {
    ms = parseDuration(text);
  } catch {
    throw refusal;
  }
  if (ms < 10 || ms > 3_600_000) throw refusal;
  return ms;
}

/** Reads `config-leader-election`, whose keys are Knative's. */
export function parseElectionConfig(data: Data): ElectionConfig {
  const leaseMs = duration(data, 'lease-duration', 'leaseDuration', '15s');
  const renewDeadlineMs = duration(data, 'renew-deadline', 'renewDeadline', '10s');
  const retryMs = duration(data, 'retry-period', 'retryPeriod', '2s');
  const count = (data['buckets'] ?? '1').trim();
  if (!/^\d+$/.test(count) || Number(count) < 1 || Number(count) > MAX_BUCKETS) {
    throw new KeelsonError(`buckets is "${count}". Give a whole number from 1 to ${MAX_BUCKETS}.`);
  }
  if (leaseMs <= renewDeadlineMs) {
    throw new KeelsonError(
      `lease-duration (${leaseMs} ms) must exceed renew-deadline (${renewDeadlineMs} ms), or two replicas could write at once.`,
    );
  }
  if (renewDeadlineMs <= retryMs * 1.2) {
    throw new KeelsonError(`renew-deadline (${renewDeadlineMs} ms) must exceed 1.2 × retry-period (${retryMs} ms).`);
  }
  return { leaseMs, renewDeadlineMs, retryMs, buckets: Number(count) };
}
