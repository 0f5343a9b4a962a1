import { clock, provide, random, runObserver, type Part, type RunObserver, type RunReport } from '@keelson/injection';
import { Cluster, KeelsonError, sleep } from '@keelson/kube';
import { controllerRegistry } from '@keelson/reconciler';
import { start, type Program, type RunningProgram } from '@keelson/runtime';
import { MemoryWebhooks } from '../admission/index.js';
import { describeObject, identify } from '../diff.js';
import { MemoryServer } from '../memory/index.js';
import { seededRandom } from '../simulation/random.js';
import { drain, Scheduler } from '../simulation/scheduler.js';
import { loggerTo, underTest } from '../under-test.js';
import { HeldQueues, type ChosenKey } from './held-queues.js';
import { RequestRecorder, type RunRecord } from './request-recorder.js';
import type { InjectedFailure, Row } from './row.js';
import { NO_REAL_WAITS } from './expectations.js';

/** Stored times count seconds, so one that is written anew in each run differs after this. */
const BETWEEN_RUNS_MS = 1000;
const MAX_WAIT_MS = 3_600_000;

/** A program on a server in memory, in which one key runs, and only when it is told to. */
export class RowHarness {
  readonly #scheduler = new Scheduler();
  readonly #queues = new HeldQueues();
  readonly #row: Row;
  readonly #server: MemoryServer;
  readonly #recorder: RequestRecorder;
  readonly #start: () => Promise<RunningProgram>;
  #lastWarning: string | undefined;
  #onReport: ((report: RunReport) => void) | undefined;
  #running: RunningProgram | undefined;
  #chosen: ChosenKey | undefined;

  constructor(controllers: Program | Part, row: Row) {
    const { objects = [], overrides = [], namespace, review, containers } = row;
    const ids = objects.map(identify);
    const twice = objects.find((object, at) => ids.indexOf(identify(object)) !== at);
    if (twice) throw new KeelsonError(`The row has ${describeObject(twice)} twice in "objects". Keep one.`);

    const time = this.#scheduler.clock;
    const chance = seededRandom('row');
    const { app, plan, kinds, systemNamespace, roles } = underTest(
      controllers,
      { overrides, namespace, systemNamespace: row.systemNamespace },
      row.kinds,
    );
    const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: systemNamespace } };
    this.#row = row;
    this.#server = new MemoryServer({
      kinds,
      review,
      containers,
      objects: [home, ...objects],
      clock: time,
      random: chance,
      garbageCollection: 'manual',
    });
    this.#recorder = new RequestRecorder(this.#server, roles);
    const webhooks = new MemoryWebhooks(this.#server, time);
    webhooks.install(plan, { name: app.name, systemNamespace, kinds });
    const observer: RunObserver = { finished: (_, report) => this.#onReport?.(report) };
    const ours = [
      provide(runObserver, { value: observer }),
      provide(clock, { value: time }),
      this.#queues.part,
      webhooks.endpoint().part,
    ];
    this.#start = (): Promise<RunningProgram> =>
      start(app, {
        namespace,
        systemNamespace,
        disableHa: true,
        transport: this.#recorder.transport,
        log: loggerTo((line) => (this.#lastWarning = line)),
        overrides: [provide(random, { value: chance }), overrides, ours],
      });
  }

  /** The key and its controller, for messages. */
  get subject(): string {
    return `${this.#chosen?.key} in ${this.#chosen?.controller}`;
  }

  async start(): Promise<void> {
    this.#running = await this.#drive('Start-up', this.#start());
    this.#chosen = this.#queues.choose(this.#running.get(controllerRegistry).controllers, this.#row);
  }

  async asUser(act: (cluster: Cluster) => Promise<unknown> | undefined): Promise<void> {
    const transport = this.#server.transport('user');
    const cluster = new Cluster({ transport, clock: this.#scheduler.clock, fieldManager: 'user' });
    await this.#drive('"afterSettling"', Promise.resolve(act(cluster)));
  }

  async run(failures?: readonly InjectedFailure[]): Promise<RunRecord> {
    const record = await this.#recorder.record(() => this.#runKey(), failures);
    await this.#drive('The pause between runs', sleep(this.#scheduler.clock, BETWEEN_RUNS_MS));
    return record;
  }

  async stop(): Promise<void> {
    if (this.#running) await this.#drive('Stopping', this.#running.stop());
  }

  #runKey(): Promise<RunReport> {
    if (!this.#chosen) throw new Error('The harness has not started.');
    const report = new Promise<RunReport>((resolve) => (this.#onReport = resolve));
    this.#chosen.release();
    return this.#drive(`The run of ${this.subject}`, report);
  }

  /** Moves the clock only while `work` waits for it, and then lets all that follows from the work happen. */
  async #drive<T>(what: string, work: Promise<T>): Promise<T> {
    const scheduler = this.#scheduler;
    const deadline = scheduler.clock.monotonic() + MAX_WAIT_MS;
    let done = false;
    void Promise.allSettled([work]).then(() => (done = true));
    for (;;) {
      await drain();
      if (scheduler.step()) continue;
      this.#server.assertModelled();
      this.#recorder.assertPermitted();
      if (done) return await work;
      if (scheduler.clock.monotonic() + scheduler.nextTimerInMs > deadline) {
        const why = this.#lastWarning ? `The program ${this.#lastWarning}\n` : '';
        throw new KeelsonError(`${what} did not end within an hour of virtual time. ${why}${NO_REAL_WAITS}`);
      }
      scheduler.fireTimer();
    }
  }
}
