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

export const CHECK_SKIPPED = [
  'DataPlaneCheckSkipped',
  'Not checked: the controller runs with --no-data-plane-check.',
] as const;

/** The ingress Service, as senders in the cluster reach it. */
export const ingressHost: Token<string> = token('ingress host', {
  inject: { settings, clusterDomain },
  create: (given) => `${given.settings.ingressName}.${given.settings.dataPlaneNamespace}.svc.${given.clusterDomain}`,
});

export interface ProbeTarget {
  readonly scheme: 'http' | 'https';
  readonly path: string;
  /** Certificates to trust beside Node's own. */
  readonly roots?: readonly string[];
}

/** The same Service, as this process reaches it. */
export const probeOrigins: Token<Record<ProbeTarget['scheme'], string>> = token('probe origins', {
  inject: { host: ingressHost },
  create: ({ host }) => ({ http: `http://${host}`, https: `https://${host}` }),
});

export const sendProbe: Token<typeof probe> = token('probe', { value: probe });

export interface Receivers {
  /** Whether any pod is Ready. This read is tracked. */
  areAvailable(): boolean;
  /** Why a Broker's path takes no events, or nothing if it does. */
  probe(target: ProbeTarget, signal: AbortSignal): Promise<string | undefined>;
}

/** Nothing, unless the program has `checkedReceivers`. */
export const receivers: Token<Receivers | undefined> = token<Receivers | undefined>('receivers', { value: undefined });

const isReady = ({ metadata, status }: Frozen<Pod>): boolean =>
  !metadata.deletionTimestamp && !!status?.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

export const checkedReceivers: Provision = provide(receivers, {
  scope: 'run',
  inject: {
    pods: lister(Pod, { namespace: dataPlaneNamespace, selector: { matchLabels: { app: RECEIVER } } }),
    probeOrigins,
    sendProbe,
    clock,
  },
  create: (given): Receivers => ({
    areAvailable: () => given.pods.list({}, { select: isReady }).includes(true),
    probe: ({ scheme, path, roots }, signal) =>
      given.sendProbe(given.probeOrigins[scheme] + path, given.clock, signal, roots),
  }),
});
