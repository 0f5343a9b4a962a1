import { clock, ConfigProblems, informerPool, type Container } from '@keelson/injection';
import { ApiError, isSecretKind, publicMessage } from '@keelson/kube';
import { controllerRegistry } from '@keelson/reconciler';

/** Watches break now and then. A replica that turned unready for each break would drop its webhooks' traffic. */
const STALE_GRACE_MS = 30_000;

export type ProgramPhase = 'connecting' | 'installing' | 'starting' | 'running' | 'stopping';

/** Anyone in the cluster can ask, and the server's text can quote an object. */
const describe = (error: Error): string => (error instanceof ApiError ? publicMessage(error) : error.message);

/** An error can quote the request, which names the Secret if the informer watches only one. */
const describeForSecrets = (error: Error): string =>
  `${error instanceof ApiError ? `the API server answered ${error.code}` : 'the request failed'}. See the log.`;

/** What `/readyz` says. Like `/metrics`, it names no Secret, and calls each controller by its `metricsName`. */
export class Readiness {
  phase: ProgramPhase = 'connecting';
  readonly #container: Container;
  /** The informers that run from start-up. Users' objects choose the others, and must not make a replica unready. */
  readonly #declared: ReadonlySet<unknown>;

  constructor(container: Container) {
    this.#container = container;
    this.#declared = new Set(container.get(informerPool).all);
  }

  report(): { ready: boolean; text: string } {
    const now = this.#container.get(clock).monotonic();
    let ready = this.phase === 'running';
    const lines = this.#waits();
    const pool = this.#container.get(informerPool);
    for (const informer of pool.all) {
      if (!this.#declared.has(informer)) continue;
      const { status } = informer;
      const [name, explain] = isSecretKind(informer.kind) ? ['secrets', describeForSecrets] : [informer.name, describe];
      if (status.phase === 'syncing' && status.error) lines.push(`cannot list ${name}: ${explain(status.error)}`);
      if (status.phase !== 'stale') continue;
      if (now - status.since >= STALE_GRACE_MS && !pool.isLeftOut(informer)) ready = false;
      lines.push(`${name} has been stale for ${Math.floor((now - status.since) / 1000)} s: ${explain(status.error)}`);
    }
    const { states } = this.#container.get(controllerRegistry);
    for (const { lease, obstacle } of states.flatMap(({ buckets }) => buckets)) {
      if (!obstacle) continue;
      ready = false;
      lines.push(`cannot take the Lease ${lease}: ${obstacle}`);
    }
    let text = [ready ? 'ok' : 'not ready', ...lines].join('\n');
    for (const { name, metricsName } of states) {
      text = text.replaceAll(name, metricsName);
    }
    return { ready, text };
  }

  #waits(): string[] {
    if (this.phase === 'connecting') return ['waiting for the API server'];
    if (this.phase === 'installing') return ['waiting for the system namespace and CustomResourceDefinitions'];
    if (this.phase === 'stopping') return ['stopping'];
    const waits = this.#container.waitingFor.map((name) => `waiting for ${name.replace(/\(secrets .*/, '(secrets)')}`);
    if (this.phase === 'running') return waits;
    const invalid = this.#container
      .get(ConfigProblems)
      .all.map(({ namespace, name, message }) => `ConfigMap ${namespace}/${name} is not valid: ${message}`);
    return [...waits, ...new Set(invalid)];
  }
}
