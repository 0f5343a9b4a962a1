/**
 * Tells the shell's own writes from other changes of an object, so that writing status does not run the key again.
 * The watch often reports a write before its reply arrives, so changes are set aside until the reply is known.
 */
export class Echoes {
  readonly #heard = new Map<string, (string | undefined)[]>();

  listen(key: string): void {
    if (!this.#heard.has(key)) this.#heard.set(key, []);
  }

  /** Returns false if the change cannot be an echo. */
  setAside(key: string, version: string | undefined): boolean {
    return this.#heard.get(key)?.push(version) !== undefined;
  }

  /** Stops listening, and tells whether anything but our own versions was heard. */
  heardNews(key: string, own: ReadonlySet<string | undefined>): boolean {
    const heard = this.#heard.get(key) ?? [];
    this.#heard.delete(key);
    return heard.some((version) => !own.has(version));
  }
}
