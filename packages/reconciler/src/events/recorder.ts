import {
  clock,
  cluster,
  logger,
  permissionsFor,
  random,
  sharedToken,
  type Injected,
  type Token,
} from '@keelson/injection';
import {
  ApiError,
  ConnectionError,
  isAlreadyExists,
  isNotFound,
  backoff,
  retryOnConflict,
  sleep,
  timestamp,
  withDeadline,
  type Cluster,
  type Frozen,
  type KubeObject,
} from '@keelson/kube';
import { Event } from '@keelson/kube/kinds';
import { lostKeyError, type LeaderTerm } from '../leadership.js';
import { shorten } from '../shell/conditions.js';
import { EventCorrelator, type EventOccurrence, type EventSeries } from './correlator.js';

/** Records Kubernetes Events about the object being reconciled. It never waits and never throws. */
export interface Events {
  /** Sends an Event of the type Normal in the background. */
  normal(reason: string, message: string): void;
  /** Sends an Event of the type Warning in the background. */
  warning(reason: string, message: string): void;
  /** The same, about another object. */
  about(object: Frozen<KubeObject>): Events;
  /** The same, from the component `<component>-<suffix>`. */
  withSuffix(suffix: string): Events;
}

interface PendingEvent extends EventOccurrence {
  readonly object: Frozen<KubeObject>;
  readonly source: string;
  readonly time: string;
  /** The Event is dropped if this replica loses the bucket before it is sent. */
  readonly term: LeaderTerm | undefined;
}

const MAX_BACKLOG = 10_000;
const MAX_MESSAGE_LENGTH = 1024;
const MAX_ATTEMPTS = 8;
/** A flush delays the release of a Lease, and the next leader should be working within two seconds. */
const FLUSH_MS = 1000;

const isTransient = (error: unknown): boolean =>
  error instanceof ConnectionError || (error instanceof ApiError && error.code >= 500);

const needs = { clock, random, logger, cluster };

/** Sends Events in the background, one at a time, so that no run waits for them. */
export class EventRecorder {
  readonly #needs: Injected<typeof needs>;
  readonly #correlator: EventCorrelator;
  /** Keyed by series, so that occurrences that repeat before they are sent take one request. */
  readonly #backlog = new Map<EventSeries, PendingEvent>();
  readonly #stopping = new AbortController();
  #sending: Promise<void> | undefined;

  constructor(given: Injected<typeof needs>) {
    this.#needs = given;
    this.#correlator = new EventCorrelator(given.clock);
  }

  about(object: Frozen<KubeObject>, source: string, run: { readonly term: LeaderTerm | undefined }): Events {
    const record = (type: EventOccurrence['type'], reason: string, text: string): void => {
      const { namespace, name, uid } = object.metadata;
      const subject = `${source} ${object.kind} ${namespace}/${name} ${uid}`;
      const occurrence = { subject, type, reason, message: shorten(text, MAX_MESSAGE_LENGTH) };
      const series = this.#correlator.correlate(occurrence);
      if (!series || this.#stopping.signal.aborted || this.#backlog.size >= MAX_BACKLOG) return;
      this.#backlog.set(series, { ...occurrence, object, source, time: timestamp(this.#needs.clock), term: run.term });
      this.#sending ??= this.#sendBacklog();
    };
    return {
      normal: (reason, message) => record('Normal', reason, message),
      warning: (reason, message) => record('Warning', reason, message),
      about: (other) => this.about(other, source, run),
      withSuffix: (suffix) => this.about(object, `${source}-${suffix}`, run),
    };
  }

  /** Resolves when the backlog has been sent, or after a second. */
  async flush(): Promise<void> {
    const deadline = { clock: this.#needs.clock, ms: FLUSH_MS, error: (): Error => new Error('Still sending Events.') };
    await withDeadline(deadline, () => Promise.resolve(this.#sending)).catch(() => {});
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #sendBacklog(): Promise<void> {
    for (const [series, pending] of this.#backlog) {
      this.#backlog.delete(series);
      await this.#sendWithRetries(series, pending).catch((error: unknown) => {
        // A deleted namespace answers 404, and a terminating one 403 with a cause. Any other refusal deserves a warning.
        const expected =
          !(error instanceof ApiError) || error.code === 404 || (error.causes.length > 0 && error.code === 403);
        this.#needs.logger[expected ? 'debug' : 'warn']('Dropped an Event', { reason: pending.reason, error });
      });
    }
    this.#sending = undefined;
  }

  /** Every attempt uses the same name for a new Event, so a retry after a lost reply does not create a second one. */
  async #sendWithRetries(series: EventSeries, pending: PendingEvent): Promise<void> {
    const { clock: time, random: chance } = this.#needs;
    const prefix = pending.object.metadata.name.replace(/[^a-z\d]+/g, '-').slice(0, 200);
    const suffix = time.now().toString(16) + Math.floor(chance() * 2 ** 24).toString(16);
    const send = async (attempt: number): Promise<void> => {
      if (attempt > 1) await sleep(time, backoff(attempt - 1, 500, 10_000, chance), this.#stopping.signal);
      await this.#send(series, pending, `${prefix.replace(/^-|-$/g, '') || 'event'}.${suffix}`);
    };
    await retryOnConflict(send, { attempts: MAX_ATTEMPTS, retriable: isTransient });
  }

  async #send(series: EventSeries, pending: PendingEvent, newName: string): Promise<void> {
    const { object, source, type, reason, time, term } = pending;
    const events = this.#needs.cluster.client(Event, {
      signal: this.#stopping.signal,
      beforeWrite: () => {
        if (term?.held === false) throw lostKeyError();
      },
    });
    const { name, uid, resourceVersion } = object.metadata;
    const namespace = object.metadata.namespace ?? 'default';
    const latest = { count: series.count, message: series.message, lastTimestamp: time };
    try {
      if (series.name) return void (await events.patch({ namespace, name: series.name }, latest));
    } catch (error) {
      // The server deletes Events after an hour. The series then continues in a new one.
      if (!isNotFound(error)) throw error;
    }
    const { apiVersion, kind } = object;
    await events
      .create({
        metadata: { namespace, name: newName },
        involvedObject: { apiVersion, kind, namespace: object.metadata.namespace, name, uid, resourceVersion },
        source: { component: source },
        reportingComponent: source,
        type,
        reason,
        firstTimestamp: time,
        ...latest,
      })
      .catch((error: unknown) => isAlreadyExists(error) || Promise.reject(error));
    series.name = newName;
  }
}

/** The recorder of the program's own cluster, or of another. */
export function recorderOf(other: Token<Cluster> | undefined): Token<EventRecorder> {
  return sharedToken('event recorder', [other], {
    inject: { ...needs, cluster: other ?? cluster },
    create: (given) => new EventRecorder(given),
    stop: (recorder) => recorder.stop(),
    declares: permissionsFor(Event, ['create', 'patch'], { cluster: other }),
  });
}
