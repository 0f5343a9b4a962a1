import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Sandbox, SandboxedProcess } from '../../packages/testing/src/process/sandbox.js';

const TIMEOUT_MS = 120_000;

/** A contender's process, measured from outside. */
export class Child {
  /** On the clock of `performance.now()`. */
  readonly launchedAt = performance.now();
  readonly #process: SandboxedProcess;
  readonly #listeners = new Set<() => void>();
  #output = '';
  #ended = false;

  constructor(sandbox: Sandbox, [program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv) {
    this.#process = sandbox.spawn(program, args, { env });
    for (const stream of [this.#process.stdout, this.#process.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.#output += text;
        for (const listener of this.#listeners) listener();
      });
    }
    this.#process.once('close', () => {
      this.#ended = true;
      for (const listener of this.#listeners) listener();
    });
  }

  /** Standard output and standard error so far. */
  get output(): string {
    return this.#output;
  }

  /** Resolves with the first match in the output. Rejects if the process ends without one. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      const settle = (match: RegExpExecArray | null): void => {
        clearTimeout(timer);
        this.#listeners.delete(check);
        if (match) resolve(match);
        else
          reject(new Error(`${this.#process.spawnargs.slice(4).join(' ')} never printed ${pattern}:\n${this.#tail}`));
      };
      const check = (): void => {
        const match = pattern.exec(this.#output);
        if (match || this.#ended) settle(match);
      };
      const timer = setTimeout(settle, TIMEOUT_MS, null);
      this.#listeners.add(check);
      check();
    });
  }

  /** User and system time of all threads since launch. */
  cpuSeconds(): number {
    // `stat` counts in hundredths but remembers threads that have ended; `schedstat` is exact for those that live.
    const [user, system] = this.#read('stat').split(') ').at(-1)?.split(' ').slice(11, 13) ?? [];
    let nanoseconds = 0;
    for (const thread of readdirSync(`/proc/${this.#process.pid}/task`)) {
      try {
        nanoseconds += Number.parseInt(this.#read(`task/${thread}/schedstat`), 10);
      } catch {
        // The thread has just ended, or this kernel keeps no such file.
      }
    }
    return Math.max(nanoseconds / 1e9, (Number(user) + Number(system)) / 100);
  }

  /** Resolves once the process has used next to no CPU for a quarter of a second. */
  async idle(): Promise<void> {
    for (let before = -1; this.cpuSeconds() - before > 0.01;) {
      before = this.cpuSeconds();
      await delay(250);
    }
  }

  peakRssMiB(): number {
    return Number(/^VmHWM:\s*(\d+) kB/m.exec(this.#read('status'))?.[1]) / 1024;
  }

  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  /** Ends the process in good order, so that it gives up its Leases and the next run need not wait. Measure first. */
  async stop(): Promise<void> {
    if (this.#ended) return;
    const closed = once(this.#process, 'close', { signal: AbortSignal.timeout(TIMEOUT_MS) });
    this.signal('SIGTERM');
    await closed;
  }

  get #tail(): string {
    return this.#output.slice(-2000);
  }

  #read(file: string): string {
    if (this.#ended) throw new Error(`A contender ended before it was measured:\n${this.#tail}`);
    return readFileSync(`/proc/${this.#process.pid}/${file}`, 'utf8');
  }
}
