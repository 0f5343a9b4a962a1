import type { LazyCause } from '@keelson/injection';

/**
 * Tells the shell's own writes from other changes of an object, so that writing status does not run the key again.
 * The watch often reports a write before its reply arrives, so changes are set aside until the reply is known.
 */
export class Echoes {
  readonly #heard = new Map<string, { readonly version: string | undefined; readonly cause: LazyCause }[]>();

  listen(key: string): void {
    if (!this.#heard.has(key)) this.#heard.set(key, []);
  }

  /** Returns false if the change cannot be an echo. */
  setAside(key: string, version: string | undefined, cause: LazyCause): boolean {
    return this.#heard.get(key)?.push({ version, cause }) !== undefined;
  }

  /** Stops listening, and returns what was heard besides our own versions. */
  news(key: string, own: ReadonlySet<string | undefined>): LazyCause[] {
    const heard = this.#heard.get(key) ?? [];
    this.#heard.delete(key);
    return heard.filter(({ version }) => !own.has(version)).map(({ cause }) => cause);
  }
}
