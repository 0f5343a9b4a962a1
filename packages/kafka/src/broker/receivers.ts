import { clock, provide, token, type Provision, type Token } from '@keelson/injection';
import type { Frozen } from '@keelson/kube';
import { Pod } from '@keelson/kube/kinds';
import { flag } from '@keelson/runtime';
import { clusterDomain, lister } from '@keelson/tracker';
import { dataPlaneNamespace, settings } from '../config/index.js';
import { probe } from './probe.js';

export const RECEIVER = 'kafka-broker-receiver';

export const checksDataPlane: Token<boolean> = flag(
  '--no-data-plane-check',
  "do not look for the data plane's pods, annotate them or probe them",
);

/** The ingress Service, as senders in the cluster reach it. */
export const ingressOrigin: Token<string> = token('ingress origin', {
  inject: { settings, clusterDomain },
  create: (given) =>
    `http://${given.settings.ingressName}.${given.settings.dataPlaneNamespace}.svc.${given.clusterDomain}`,
});

/** The same, as this process reaches it. */
export const probeOrigin: Token<string> = token('probe origin', {
  inject: { ingressOrigin },
  create: (given) => given.ingressOrigin,
});

export const sendProbe: Token<typeof probe> = token('probe', { value: probe });

export interface Receivers {
  /** Whether any pod is Ready. This read is tracked. */
  areAvailable(): boolean;
  /** Why a Broker's path takes no events, or nothing if it does. */
  probe(path: string, signal: AbortSignal): Promise<string | undefined>;
}

/** Nothing, unless the program has `checkedReceivers`. */
export const receivers: Token<Receivers | undefined> = token<Receivers | undefined>('receivers', { value: undefined });

const isReady = ({ metadata, status }: Frozen<Pod>): boolean =>
  !metadata.deletionTimestamp && !!status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

export const checkedReceivers: Provision = provide(receivers, {
  scope: 'run',
  inject: {
    pods: lister(Pod, { namespace: dataPlaneNamespace, selector: { matchLabels: { app: RECEIVER } } }),
    probeOrigin,
    sendProbe,
    clock,
  },
  create: (given): Receivers => ({
    areAvailable: () => given.pods.list({}, { select: isReady }).includes(true),
    probe: (path, signal) => given.sendProbe(given.probeOrigin + path, given.clock, signal),
  }),
});
