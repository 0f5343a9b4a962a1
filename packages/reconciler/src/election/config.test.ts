import { expect, it } from 'vitest';
import { parseElectionConfig } from './config.js';

it.each([
  [{}, { leaseMs: 15_000, renewDeadlineMs: 10_000, retryMs: 2000, buckets: 1 }],
  [
    { 'lease-duration': '1m30s', 'retry-period': ' 0.5s\r\n', buckets: '3\n' },
    { leaseMs: 90_000, retryMs: 500, buckets: 3 },
  ],
  [
    { leaseDuration: '60s', renewDeadline: '20s', 'renew-deadline': '40s' },
    { leaseMs: 60_000, renewDeadlineMs: 40_000 },
  ],
])('reads %j', (data, want) => {
  expect(parseElectionConfig(data)).toMatchObject(want);
});

it.each([
  [{ 'lease-duration': '60' }, 'lease-duration is "60"'],
  [{ 'retry-period': '-1s' }, 'retry-period is "-1s"'],
  [{ 'retry-period': '' }, 'retry-period is ""'],
  [{ 'lease-duration': '10s' }, 'must exceed renew-deadline'],
  [{ 'retry-period': '9s' }, '1.2 × retry-period'],
  [{ buckets: '0' }, 'from 1 to 64'],
  [{ buckets: '2.5' }, 'from 1 to 64'],
])('refuses %j', (data, message) => {
  expect(() => parseElectionConfig(data)).toThrow(message);
});
