import { token, type Token } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';

/** What no two controllers of a program may share, such as a name or a finalizer. */
export class Claims {
  readonly #claimed = new Set<string>();

  claim(what: string, fix: string): void {
    if (this.#claimed.has(what)) throw new KeelsonError(`Two controllers have ${what}. ${fix}`);
    this.#claimed.add(what);
  }
}

export const claims: Token<Claims> = token('', { create: () => new Claims() });
