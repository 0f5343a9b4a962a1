/** Holds back a webhook's requests, since the server listens before what the webhook injects has started. */
export class Gate {
  /** Absent once open, so that a request then waits for nothing. */
  opening: Promise<void> | undefined;
  #resolve: (() => void) | undefined;

  constructor() {
    this.opening = new Promise((resolve) => (this.#resolve = resolve));
  }

  open(): void {
    this.#resolve?.();
    this.opening = undefined;
  }
}
