import { clock, token, type Token } from '@keelson/injection';
import type { Clock } from '@keelson/kube';
import { ControllerJournal, type Subject } from './controller-journal.js';
import { Shelf } from './shelf.js';

/** The recent runs of every controller of a program, in bounded memory. */
export class Journal {
  readonly controllers: ControllerJournal[] = [];
  readonly #clock: Clock;
  /** Apart, so that no amount of healthy work pushes out what explains a failure. */
  readonly #shelves = { healthy: new Shelf(), failing: new Shelf() };

  constructor(time: Clock) {
    this.#clock = time;
  }

  open(subject: Subject): ControllerJournal {
    const opened = new ControllerJournal(subject, this.#clock, this.#shelves);
    this.controllers.push(opened);
    return opened;
  }
}

export const journal: Token<Journal> = token('journal', {
  inject: { clock },
  create: (given) => new Journal(given.clock),
});

/** Whether controllers write to the journal. A benchmark rebinds it, to measure what that costs. */
export const recording: Token<boolean> = token('recording', { value: true });
