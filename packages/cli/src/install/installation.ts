import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { KeelsonError, type KubeObject } from '@keelson/kube';
import type { Outline } from '@keelson/runtime';
import type { ControlPlane } from '@keelson/testing';
import { parse } from 'yaml';
import { deriveManifests } from '../manifests/derive.js';
import { startBalancer, type Balancer } from './balancer.js';
import { inEffect } from './in-effect.js';

export const listOf = (items: readonly object[]): string => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

/** How the API server words a refusal by RBAC. Admission answers 403 too, and no role helps there. */
const REFUSAL = / cannot \w+ (resource|path)/;

interface AuditEvent {
  readonly verb: string;
  readonly requestURI: string;
}

/** A program's generated manifests on a control plane. There are no nodes, so the test runs the replicas. */
export interface Installation {
  /** The system namespace. */
  readonly namespace: string;
  /** Acts as the program's ServiceAccount, which the audit log calls `user`. */
  readonly kubeconfig: string;
  readonly user: string;
  /** The ServiceAccount's, for `startFaultProxy({ ...plane, token })`. */
  readonly token: string;
  /** What the ExternalName Services lead to. */
  readonly service: Balancer;
  /** The Services and webhook configurations. */
  readonly objects: readonly KubeObject[];
  /** `spec.conversion`, by the name of its CRD. */
  readonly conversions: Record<string, object>;
  /** Applies `objects`, or others. */
  apply(this: void, flags?: readonly string[], items?: readonly object[]): Promise<void>;
  /** Deletes the webhook configurations, as an operator does to get past a program that is down. */
  removeWebhooks(this: void): Promise<void>;
  /** Stops the replicas and removes the webhooks. Throws if RBAC refused the program anything. Safe to call again. */
  uninstall(this: void): Promise<void>;
}

export interface Replica {
  readonly webhookPort: number;
  output(): string;
  stop(): Promise<unknown>;
}

async function auditedRefusals({ auditLog }: ControlPlane, user: string): Promise<string[]> {
  const lines = existsSync(auditLog) ? (await readFile(auditLog, 'utf8')).split('\n').slice(0, -1) : [];
  return lines
    .filter((line) => line.includes('"authorization.k8s.io/decision":"forbid"') && line.includes(`"${user}"`))
    .map((line) => JSON.parse(line) as AuditEvent)
    .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
}

/** Applies all but the workload and the webhooks. */
export async function prepare(
  plane: ControlPlane,
  outline: Outline,
  allowForbidden: RegExp | undefined,
): Promise<{ installation: Installation; enlist: (replica: Replica) => void }> {
  const { name, systemNamespace: namespace } = outline;
  const service = await startBalancer();
  // An ExternalName Service has no ports to map, so the API server dials the port that it is told.
  const webhooks = JSON.parse(
    JSON.stringify(outline.webhooks).replaceAll('"port":443', `"port":${service.port}`),
  ) as Outline['webhooks'];
  const { crds, program } = deriveManifests({ ...outline, webhooks }, { image: 'unused', args: [] });
  const ofKind = (pattern: RegExp): KubeObject[] => program.filter(({ kind }) => pattern.test(kind));
  const configurations = ofKind(/WebhookConfiguration$/);
  const spec = { type: 'ExternalName', externalName: 'localhost' };
  const objects = [...ofKind(/^Service$/).map((object) => ({ ...object, spec })), ...configurations];
  const kubectl = async (args: readonly string[], items: readonly object[]): Promise<void> => {
    if (items.length > 0) await plane.kubectl([...args, '-f', '-'], { input: listOf(items) });
  };

  const groundwork = [...crds, ...ofKind(/^ServiceAccount$|Role/)];
  await kubectl(['apply', '--server-side', '--force-conflicts'], groundwork);
  const [kubeconfig] = await Promise.all([
    plane.kubeconfigFor({ namespace, serviceAccount: name }),
    inEffect(plane, groundwork),
  ]);

  const { users } = parse(await readFile(kubeconfig, 'utf8')) as { users: [{ user: { token: string } }] };
  const { token } = users[0].user;
  const user = `system:serviceaccount:${namespace}:${name}`;
  const replicas: Replica[] = [];
  const removeWebhooks = (): Promise<void> => kubectl(['delete', '--ignore-not-found'], configurations);
  let uninstalled = false;
  const uninstall = async (): Promise<void> => {
    if (uninstalled) return;
    uninstalled = true;
    await Promise.all(replicas.map((replica) => replica.stop()));
    service.close();
    await removeWebhooks();
    const logged = replicas.flatMap((replica) => replica.output().split('\n')).filter((line) => REFUSAL.test(line));
    const refusals = [...logged, ...(await auditedRefusals(plane, user))].filter((line) => !allowForbidden?.test(line));
    if (refusals.length > 0)
      throw new KeelsonError(`${name} needs more than it declares:\n${refusals.slice(0, 5).join('\n')}`);
  };

  const apply: Installation['apply'] = (flags = [], items = objects) => kubectl(['apply', ...flags], items);
  const { conversions } = webhooks;
  return {
    installation: {
      namespace,
      kubeconfig,
      user,
      token,
      service,
      objects,
      conversions,
      apply,
      removeWebhooks,
      uninstall,
    },
    enlist(replica) {
      replicas.push(replica);
      service.ports.push(replica.webhookPort);
    },
  };
}
