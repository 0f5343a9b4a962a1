import {
  GithubBinding,
  GoogleCloudSQLBinding,
  ServiceBinding,
  SinkBinding,
  SlackBinding,
  SQLBinding,
  TwitterBinding,
} from '@keelson/bindings';
import type { Kind, KubeObject, Labels } from '@keelson/kube';
import { CronJob, DaemonSet, Deployment, StatefulSet } from '@keelson/kube/kinds';
import { KnativeService } from '../bindings/fixtures/workloads.js';

export type Manifest = KubeObject & { spec?: object };
export type Subject = { apiVersion: string; kind: string } & ({ name: string } | { selector: { matchLabels: Labels } });

export const workloadKinds: readonly Kind[] = [Deployment, StatefulSet, DaemonSet, CronJob, KnativeService];
/** Their bindings have selectors. A TwitterBinding names its subject. */
export const selectingKinds: readonly Kind[] = [
  SQLBinding,
  GithubBinding,
  SlackBinding,
  GoogleCloudSQLBinding,
  SinkBinding,
  ServiceBinding,
];
export const bindingKinds: readonly Kind[] = [...selectingKinds, TwitterBinding];
export const SECRETS = ['login-0', 'login-1', 'login-2'];

export const idOf = ({ kind, metadata }: KubeObject): string => `${kind} ${metadata.namespace}/${metadata.name}`;

/** Each version has another image, and differs in whether it has more containers and a volume. */
export function workloadSpec({ kind }: Kind, name: string, version: number): object {
  const app = { name: 'app', image: `shop:${version}`, env: [{ name: 'VERSION', value: String(version) }] };
  const storage = version % 2 === 0 && { volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }] };
  const pod = {
    containers: [{ ...app, ...storage }, ...(version % 3 === 0 ? [{ name: 'logs', image: 'logs:1' }] : [])],
    ...(storage && { volumes: [{ name: 'scratch', emptyDir: {} }] }),
  };
  const metadata = { labels: { app: name } };
  if (kind === 'Service') return { template: { metadata, spec: pod } };
  if (kind === 'CronJob') {
    const template = { spec: { ...pod, restartPolicy: 'Never' } };
    return { schedule: '0 3 * * *', jobTemplate: { spec: { template } } };
  }
  const spec = { selector: { matchLabels: metadata.labels }, template: { metadata, spec: pod } };
  return kind === 'StatefulSet' ? { ...spec, serviceName: name } : spec;
}

/** Sinks are URIs and services are Secrets, because `keelson render` can resolve nothing else. */
export function bindingSpec({ kind }: Kind, subject: Subject, version: number): object {
  const secret = { name: SECRETS[version % SECRETS.length] };
  switch (kind) {
    case 'SinkBinding':
      return { subject, sink: { uri: `http://sink.example/${version}` } };
    case 'ServiceBinding':
      return { workload: subject, service: { apiVersion: 'v1', kind: 'Secret', ...secret }, type: `sql-${version}` };
    case 'GoogleCloudSQLBinding':
      return { subject, secret, instance: `shop:europe-west1:db-${version}` };
    default:
      return { subject, secret };
  }
}
