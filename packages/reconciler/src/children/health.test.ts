import { expect, it } from 'vitest';
import { healthOf } from './health.js';

const API_VERSIONS = { Job: 'batch/v1', Pod: 'v1', PersistentVolumeClaim: 'v1', Database: 'example.com/v1' };
const is = (type, status = 'True', reason?) => ({ type, status, reason });
const two = { replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2, currentReplicas: 2 };
const available = [is('Available'), is('Progressing', 'True', 'NewReplicaSetAvailable')];
const daemons = {
  observedGeneration: 2,
  desiredNumberScheduled: 1,
  currentNumberScheduled: 1,
  updatedNumberScheduled: 1,
};

it.each([
  ['Deployment', {}, {}, 'InProgress LessReplicas'],
  ['Deployment', {}, { ...two, conditions: available }, 'Current Current'],
  ['Deployment', {}, { ...two, conditions: available, observedGeneration: 1 }, 'InProgress NotObserved'],
  ['Deployment', {}, { ...two, conditions: available, replicas: 3 }, 'InProgress ExtraPods'],
  [
    'Deployment',
    { progressDeadlineSeconds: 600 },
    { ...two, conditions: [is('Available')] },
    'InProgress NotAvailable',
  ],
  [
    'Deployment',
    {},
    { ...two, conditions: [is('Progressing', 'False', 'ProgressDeadlineExceeded')] },
    'Failed ProgressDeadlineExceeded',
  ],
  ['StatefulSet', {}, two, 'Current Current'],
  ['StatefulSet', {}, { ...two, readyReplicas: 1 }, 'InProgress LessReady'],
  ['StatefulSet', {}, { ...two, currentRevision: 'a', updateRevision: 'b' }, 'InProgress RevisionMismatch'],
  [
    'StatefulSet',
    { updateStrategy: { rollingUpdate: { partition: 1 } } },
    { ...two, updatedReplicas: 1 },
    'Current Current',
  ],
  [
    'StatefulSet',
    { updateStrategy: { rollingUpdate: { partition: 0 } } },
    { ...two, updatedReplicas: 1 },
    'InProgress PartitionRollout',
  ],
  ['StatefulSet', { updateStrategy: { type: 'OnDelete' } }, {}, 'Current Current'],
  ['DaemonSet', {}, { desiredNumberScheduled: 0 }, 'InProgress NotObserved'],
  ['DaemonSet', {}, daemons, 'InProgress LessAvailable'],
  ['DaemonSet', {}, { ...daemons, numberAvailable: 1, numberReady: 1 }, 'Current Current'],
  ['Job', {}, {}, 'InProgress JobNotStarted'],
  ['Job', {}, { startTime: 'then' }, 'Current JobRunning'],
  ['Job', {}, { conditions: [is('Complete')] }, 'Current JobComplete'],
  ['Job', {}, { conditions: [is('Failed')] }, 'Failed JobFailed'],
  ['PersistentVolumeClaim', {}, { phase: 'Pending' }, 'InProgress NotBound'],
  ['PersistentVolumeClaim', {}, { phase: 'Bound' }, 'Current Current'],
  [
    'Pod',
    {},
    { phase: 'Running', containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] },
    'Failed ContainerCrashLooping',
  ],
  ['Database', {}, undefined, 'Current Current'],
  ['Database', {}, { conditions: 'none' }, 'Current Current'],
  ['Database', {}, { conditions: [is('Ready', 'False', 'NoDisk')] }, 'InProgress NoDisk'],
  ['Database', {}, { conditions: [is('Ready'), is('Reconciling', 'True', 'not a reason')] }, 'InProgress InProgress'],
  ['Database', {}, { conditions: [is('Ready', 'False'), is('Stalled', 'True', 'BadSpec')] }, 'Failed BadSpec'],
])('judges %s, case %#', (kind, spec, status, wanted) => {
  const object = { apiVersion: API_VERSIONS[kind] ?? 'apps/v1', kind, metadata: { name: 'a', generation: 2 } };
  const { state, reason } = healthOf({ ...object, spec: { replicas: 2, ...spec }, status });
  expect(`${state} ${reason}`).toBe(wanted);
});

it('gives a mark that names the object', () => {
  expect(healthOf({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', deletionTimestamp: 'now' } })).toEqual({
    state: 'InProgress',
    status: 'Unknown',
    reason: 'Terminating',
    message: 'Secret a is being deleted.',
  });
});
