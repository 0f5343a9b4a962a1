import { ApiError, KeelsonError, messageOf, sleep, type Frozen } from '@keelson/kube';
import { Lease } from '@keelson/kube/kinds';
import { review } from '../admission/review.js';
import { namesOf, type AdmissionPhase } from '../declarations.js';
import type { WebhookContext } from '../named-object.js';
import type { Route } from '../server/router.js';
import { allOf, namespacesNamed, PROBE_ENTRY, type WebhookConfiguration } from './entries.js';
import type { Interception } from './interception.js';

export const PROBE_PATH = '/probe/';
/** A write reaches admission within a few round trips. Waiting only begins after those. */
const EAGER_TRIES = 25;

export const notAnswering = (): Error => new KeelsonError('The API server is not answering.');

/** Tells the sender which path was called, in the only way that both phases have: a refusal. */
export const probeRoute: Route = {
  timeoutMs: 2000,
  answer: (body, call) =>
    review(body, call, () => ({ allowed: false, status: { code: 409, message: `Keelson answered ${call.path}` } })),
};

/** The number in the probe's path. Each write of the entries raises it. */
export function revisionOf(configuration: Frozen<WebhookConfiguration> | undefined): number | undefined {
  const config = configuration?.webhooks?.find(({ name }) => name === PROBE_ENTRY)?.clientConfig;
  const digits = /\/probe\/(\d+)$/.exec(config?.url ?? config?.service?.path ?? '')?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/**
 * Finds out which revision of a configuration the API server is using, by a dry run that only the probe's entry
 * intercepts. An API server takes up a configuration whole, so that speaks for the other entries. Any replica may answer.
 */
export class Probe {
  /** Why the last try told nothing, or too little. */
  lastProblem = 'it has not answered';
  /** What the last try that failed was rejected with. A replica's answer is a refusal too. */
  lastError: unknown;
  readonly #context: WebhookContext;
  readonly #labels: Record<string, string>;
  #confirmed: { readonly uid: string | undefined; readonly revision: number } | undefined;

  constructor(context: WebhookContext, phase: AdmissionPhase) {
    this.#context = context;
    this.#labels = { [`keelson.dev/probe-${phase}`]: namesOf(context.settings).configuration };
  }

  get interception(): Interception {
    const { group, version, plural } = Lease;
    return {
      rules: [{ apiGroups: [group], apiVersions: [version], resources: [plural], operations: ['CREATE'], scope: '*' }],
      namespaceSelector: allOf(namespacesNamed('In', [this.#context.settings.systemNamespace])),
      objectSelector: allOf({ matchLabels: this.#labels }),
      matchConditions: undefined,
    };
  }

  /** Resolves once the API server calls us by this configuration or a later one. */
  async confirm(configuration: Frozen<WebhookConfiguration>, signal: AbortSignal): Promise<void> {
    const { uid } = configuration.metadata;
    const wanted = revisionOf(configuration) ?? Infinity;
    const done = (): boolean => this.#confirmed?.uid === uid && (this.#confirmed?.revision ?? -1) >= wanted;
    for (let tries = 0; !done(); tries++) {
      if (tries >= EAGER_TRIES)
        await sleep(this.#context.clock, Math.min(1000, 20 * (tries - EAGER_TRIES + 1)), signal);
      const revision = await this.send(signal);
      if (revision !== undefined && revision >= wanted && !done()) this.#confirmed = { uid, revision: wanted };
    }
  }

  /** Gives the API server time to drop a deleted configuration. Another local run may replace it at once. */
  async confirmGone(signal: AbortSignal): Promise<void> {
    for (let tries = 0; this.#confirmed && tries < EAGER_TRIES; tries++) {
      if ((await this.send(signal)) === undefined) return;
    }
  }

  /** The revision in use, or nothing if no replica was called. */
  async send(signal: AbortSignal): Promise<number | undefined> {
    const { cluster, settings } = this.#context;
    const metadata = { namespace: settings.systemNamespace, generateName: 'webhook-probe-', labels: this.#labels };
    try {
      await cluster.client(Lease, { signal }).create({ metadata }, { dryRun: true });
      this.lastProblem =
        `it does not act on the webhook configuration. If this lasts, check that no selector term that was added to ` +
        `${PROBE_ENTRY} rules out the namespace ${settings.systemNamespace} or the probe's Lease`;
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      this.lastError = error;
      const digits = /Keelson answered \/probe\/(\d+)/.exec(messageOf(error))?.[1];
      if (digits === undefined && error instanceof ApiError && [401, 403].includes(error.code)) {
        throw new KeelsonError(`The webhooks are checked by a dry run, which failed. ${error.message}`, {
          cause: error,
        });
      }
      this.lastProblem = digits === undefined ? messageOf(error) : 'it still uses an earlier webhook configuration';
      return digits === undefined ? undefined : Number(digits);
    }
  }
}
