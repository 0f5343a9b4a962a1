import type { Activity } from '@keelson/reconciler';
import { gauge, type Family } from './family.js';

/** Who holds which bucket. The holder's identity is no label, since every restart makes a new one. */
export function leadershipFamilies(activity: Activity): Family[] {
  return [
    gauge('leader_election_master_status', 'Whether this replica holds the Lease.', () =>
      [...new Map(activity.buckets.map(({ lease, ours }) => [lease, ours]))].map(([name, ours]) => ({
        labels: { name },
        value: Number(ours),
      })),
    ),
    gauge('keelson_bucket_owned', 'Whether any replica holds the bucket, as far as this one knows.', () =>
      activity.buckets.map(({ controller, lease, ours, owner }) => ({
        labels: { controller, lease },
        value: Number(ours || owner !== undefined),
      })),
    ),
  ];
}
