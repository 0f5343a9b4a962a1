/**
 * Reads that a burst of callers shares. Each caller gets the answer to a read that began after its call, so it sees
 * all that was stored before. At most one read for a key is under way, and one more waits.
 */
export class LiveReads<T> {
  readonly #read: (key: string) => Promise<T>;
  readonly #running = new Map<string, { readonly answer: Promise<T>; next?: Promise<T> }>();

  constructor(read: (key: string) => Promise<T>) {
    this.#read = read;
  }

  get(key: string): Promise<T> {
    const running = this.#running.get(key);
    if (!running) {
      const answer = this.#read(key).finally(() => this.#running.delete(key));
      this.#running.set(key, { answer });
      return answer;
    }
    const again = (): Promise<T> => this.#running.get(key)?.answer ?? this.get(key);
    return (running.next ??= running.answer.then(again, again));
  }
}
