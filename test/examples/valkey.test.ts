import { Job, Pod, PodDisruptionBudget, Secret, Service, StatefulSet } from 'keelson/kinds';
import { created, deleted, objectOf, runRow, updated } from 'keelson/testing';
import { expect, it } from 'vitest';
import app from '../../examples/valkey/program.js';
import { labelsOf } from '../../examples/valkey/resources.js';
import { Valkey } from '../../examples/valkey/valkey.js';

const metadata = { namespace: 'default', name: 'cache' };
const valkey = objectOf(Valkey, { metadata, spec: {} });
const named = (ordinal) => ({ ...metadata, name: `cache-${ordinal}` });
const ipOf = (ordinal) => `10.0.0.${ordinal}`;
const isReady = (status) => ({ status: { conditions: [{ type: 'Ready', status }] } });
const pods = [0, 1, 2].map((ordinal) =>
  objectOf(Pod, {
    metadata: { ...named(ordinal), labels: { ...labelsOf(valkey), 'controller-revision-hash': 'one' } },
    spec: { containers: [{ name: 'valkey' }] },
    status: { phase: 'Running', podIP: ipOf(ordinal), ...isReady('True').status },
  }),
);
const selects = (ordinal) =>
  updated(Service, { metadata, spec: { selector: { 'statefulset.kubernetes.io/pod-name': `cache-${ordinal}` } } });
const marks = (Replicated, Serving, UpToDate) => {
  const Ready = [Replicated, Serving, UpToDate].includes('Unknown') ? 'Unknown' : 'True';
  return Object.entries({ Ready, Replicated, Serving, UpToDate }).map(([type, status]) => ({ type, status }));
};
const says = (status) => updated(Valkey, { metadata, status });
const revise = (cluster, updateRevision) =>
  cluster.client(StatefulSet).patchStatus(metadata, { status: { observedGeneration: 1, updateRevision } });
const relabel = (cluster, ordinal) =>
  cluster.client(Pod).patch(named(ordinal), { metadata: { labels: { 'controller-revision-hash': 'two' } } });

/** Runs a row on a Valkey whose primary is the first of three. `change` makes the trouble, and `sent` are the commands that follow. */
async function check({ change, want, sent = [] }) {
  const servers = [0, 1, 2].map((ordinal) => ({ follows: ordinal > 0 ? ipOf(0) : undefined, offset: 10 }));
  const commands = [];
  const exec = ({ pod, command }) => {
    const server = servers[pod.metadata.name.at(-1)];
    const [verb, first, second] = command.slice(4);
    if (verb) commands.push(`${pod.metadata.name} ${command.slice(4, 7).join(' ')}`);
    if (verb === 'REPLICAOF') server.follows = first === 'NO' ? undefined : first;
    if (verb === 'FAILOVER') [server.follows, servers[second.at(-1)].follows] = [second, undefined];
    const role = server.follows ? `slave\nmaster_host:${server.follows}\nmaster_link_status:up` : 'master';
    return { stdout: `role:${role}\nmaster_failover_state:no-failover\nmaster_repl_offset:${server.offset}` };
  };
  await runRow(app, {
    objects: [{ ...valkey, status: { primary: 'cache-0' } }, ...pods],
    containers: { exec },
    async afterSettling(cluster) {
      await revise(cluster, 'one');
      await change(cluster, servers);
    },
    want,
  });
  expect(commands).toEqual(sent);
}

it('makes the objects of a new Valkey', () =>
  runRow(app, {
    objects: [valkey],
    want: {
      changes: [
        created(Secret, { metadata: { name: 'cache-password' }, data: { password: /^.{64}$/ } }),
        created(Service, { metadata }),
        created(StatefulSet, { metadata, spec: { replicas: 3 } }),
        created(PodDisruptionBudget, { metadata }),
        says({ conditions: marks('Unknown', 'Unknown', 'Unknown') }),
      ],
    },
  }));

it.each([
  {
    title: 'promotes the replica with the most data when the primary comes back empty',
    change: (_, servers) =>
      Object.assign(servers, { 0: { follows: '127.0.0.1', offset: 0 }, 2: { follows: ipOf(0), offset: 11 } }),
    sent: ['cache-2 REPLICAOF NO ONE', 'cache-0 REPLICAOF 10.0.0.2 6379', 'cache-1 REPLICAOF 10.0.0.2 6379'],
    want: [
      {
        changes: [selects(2), says({ primary: 'cache-2', conditions: marks('Unknown', 'True', 'True') })],
        events: [{ reason: 'Promoted' }],
        requeueAfterMs: 1000,
      },
      { changes: [says({ conditions: marks('True', 'True', 'True') })] },
    ],
  },
  {
    title: 'promotes none while a replica that may have newer data cannot be asked',
    async change(cluster) {
      for (const ordinal of [0, 1]) await cluster.client(Pod).patchStatus(named(ordinal), isReady('False'));
    },
    want: { changes: [says({ conditions: marks('Unknown', 'Unknown', 'True') })] },
  },
  {
    title: 'begins an upgrade with a replica',
    async change(cluster) {
      await cluster
        .client(PodDisruptionBudget)
        .patchStatus(metadata, { status: { observedGeneration: 1, disruptionsAllowed: 1 } });
      await revise(cluster, 'two');
    },
    want: [
      {
        changes: [
          deleted(Pod, named(2)),
          updated(PodDisruptionBudget, {
            metadata,
            status: { disruptionsAllowed: 0, disruptedPods: { 'cache-2': /./ } },
          }),
          says({ conditions: marks('True', 'True', 'Unknown') }),
        ],
      },
      { changes: [says({ conditions: marks('Unknown', 'True', 'Unknown') })] },
    ],
  },
  {
    title: 'waits for the disruption budget',
    change: (cluster) => revise(cluster, 'two'),
    want: { changes: [says({ conditions: marks('True', 'True', 'Unknown') })], requeueAfterMs: 1000 },
  },
  {
    title: 'has the primary hand over once the replicas are upgraded',
    change: (cluster) => Promise.all([revise(cluster, 'two'), relabel(cluster, 1), relabel(cluster, 2)]),
    sent: ['cache-0 FAILOVER TO 10.0.0.1', 'cache-2 REPLICAOF 10.0.0.1 6379'],
    want: [
      { changes: [says({ conditions: marks('True', 'True', 'Unknown') })], requeueAfterMs: 100 },
      {
        changes: [selects(1), says({ primary: 'cache-1', conditions: marks('Unknown', 'True', 'Unknown') })],
        requeueAfterMs: 1000,
      },
      { changes: [says({ conditions: marks('True', 'True', 'Unknown') })], requeueAfterMs: 1000 },
    ],
  },
  {
    title: 'drops the disruption budget with the last replica',
    change: (cluster) => cluster.client(Valkey).patch(metadata, { spec: { replicas: 1 } }),
    want: {
      changes: [
        updated(StatefulSet, { metadata, spec: { replicas: 1 } }),
        deleted(PodDisruptionBudget, metadata),
        says({ conditions: marks('Unknown', 'True', 'Unknown') }),
      ],
    },
  },
  {
    title: 'makes one backup for all the times that it has missed',
    async change(cluster) {
      await cluster.client(Valkey).patch(metadata, { spec: { backup: { schedule: '@daily', claimName: 'backups' } } });
      await cluster.client(Valkey).patchStatus(metadata, { status: { lastBackup: '2024-01-01T00:00:00Z' } });
    },
    want: {
      changes: [
        created(Job, { metadata: { name: 'cache-1735689600' } }),
        says({ lastBackup: '2025-01-01T00:00:00Z', conditions: marks('True', 'True', 'True') }),
      ],
      requeueAfterMs: 86_398_000,
    },
  },
])('$title', check);
