import type { Clock } from '../time/clock.js';

export type Env = Readonly<Record<string, string | undefined>>;

export interface Timeouts {
  /** A request or connection that carries nothing for this long is dead. */
  readonly silenceMs: number;
  /** Covers the name look-up, the proxy and the handshakes. */
  readonly connectMs: number;
  /** An unused connection is closed after this long. */
  readonly idleMs: number;
  /** A credential plugin is killed after this long. */
  readonly execMs: number;
  /** Token and certificate files are read again when they were last read this long ago. */
  readonly reloadMs: number;
}

// `silenceMs` is above the 34 s that the API server allows a write. A socket can die, stay in the pool for `idleMs` and
// then take a request, so the two together are under the 45 s in which a dead connection must be noticed.
export const defaultTimeouts: Timeouts = {
  silenceMs: 35_000,
  connectMs: 15_000,
  idleMs: 9_000,
  execMs: 60_000,
  reloadMs: 10_000,
};

/** Which cluster `connect` reaches, and how. */
export interface ConnectOptions {
  /**
   * A path, or a `KubeConfig` of `@kubernetes/client-node` 1 or 2. Without it: the files in `KUBECONFIG`, or else
   * `~/.kube/config`, or else the pod's service account.
   */
  readonly kubeconfig?:
    | string
    | {
        /** Returns the kubeconfig as text. */
        exportConfig(): string;
      }
    | undefined;
  /** The default is the kubeconfig's `current-context`. */
  readonly context?: string | undefined;
  readonly userAgent?: string | undefined;
  readonly clock?: Clock | undefined;
  /** @internal Stands in for `process.env`, for credential plugins too. */
  readonly env?: Env | undefined;
  /** @internal Where a pod's `token` and `ca.crt` are mounted, if not in the usual place. */
  readonly serviceAccountDir?: string | undefined;
  readonly timeouts?: Partial<Timeouts> | undefined;
}
