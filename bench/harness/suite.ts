import type { Cluster } from '@keelson/kube';
import type { ControlPlane, ControlPlaneOptions } from '@keelson/testing';
import { POD_NODE_OPTIONS } from '../../packages/cli/src/manifests/workload.js';
import type { Child } from './child.js';

export const KEELSON = 'Keelson';
export const GO = 'Go';
/** The environment of a Keelson program in its Pod, from the manifests and the image. */
export const AS_DEPLOYED = { NODE_OPTIONS: POD_NODE_OPTIONS, NODE_ENV: 'production', MALLOC_ARENA_MAX: '1' };

export type Bound = { readonly atMost: number } | { readonly below: number };

/** Bounds the median of `of`, by default the first contender: as a ratio to that of `peer`, or else as it is. */
export type MetricTarget = Bound & { readonly of?: string; readonly peer?: string };

export interface Metric {
  readonly title: string;
  readonly unit: string;
  readonly target?: MetricTarget;
}

/** What one run measured, by the names of the suite's metrics. A contender leaves out what it cannot measure. */
export type Sample = Readonly<Record<string, number | undefined>>;

/** Each function makes one run. The first is the subject, and the others are its peers. */
export type Contenders = Readonly<Record<string, () => Promise<Sample>>>;

/** The default export of a file `bench/NAME.suite.ts`. */
export interface Suite {
  readonly title: string;
  readonly metrics: Readonly<Record<string, Metric>>;
  /** For a suite whose runs take minutes. */
  readonly mostRuns?: number;
  /** Makes what all runs share. */
  prepare(bench: Bench): Promise<Contenders>;
}

export interface Server {
  readonly plane: ControlPlane;
  /** An admin's connection, for setting up and observing. */
  readonly cluster: Cluster;
}

/** What a suite works with. All that it starts is stopped when the suite ends. */
export interface Bench {
  /** The Node that runs Keelson. */
  readonly node: string;
  /** Starts the API server that all of the suite's contenders share. Later calls give the same one. */
  server(options?: ControlPlaneOptions): Promise<Server>;
  /** Starts one more, for a contender that must see other objects. */
  anotherServer(options?: ControlPlaneOptions): Promise<Server>;
  /** Stops all servers, so that the next call of `server` starts an empty one. */
  stopServers(): Promise<void>;
  /** Bundles a program as `npm run build` does, and returns the path. `entry` is relative to the repository. */
  bundle(entry: string): Promise<string>;
  /** Returns a command that runs these controllers of kube-controller-manager, with no election, port or rate limit. */
  controllerManager(controllers: string): Promise<string[]>;
  /** Starts a process, with `KUBECONFIG` set if there is a server. */
  launch(command: readonly string[], env?: NodeJS.ProcessEnv): Child;
}
