import { changedPaths, type Change, type Frozen, type KubeObject } from '@keelson/kube';
import { overlap } from './managers.js';

type Stored = Frozen<KubeObject>;

/** Stands for the paths of an object that comes and goes. */
export const EXISTENCE = '(the whole object)';

export const isStatus = (path: string): boolean => overlap(path, 'status');

/** Leaves out the field that follows every change of a spec. */
export const telling = (paths: readonly string[]): string[] => paths.filter((path) => path !== 'metadata.generation');

function between(old: Stored | undefined, object: Stored | undefined): string[] {
  if (old && object) return telling(changedPaths(old, object));
  return old === object ? [] : [EXISTENCE];
}

/** Somebody changed a field again that we had changed after them. */
export interface Round {
  readonly paths: readonly string[];
  /** The object is as they left it the last time, so neither side has anything new to say. */
  readonly repeats: boolean;
}

/** One object that a key under watch writes, and what others do to it in between. */
export class Contested {
  /** Whether the key has written it since another last did. */
  written = true;
  /** As others last left it. */
  #theirs: { readonly object: Stored | undefined } | undefined;
  #lastRound: { readonly object: Stored | undefined } | undefined;
  #undone: readonly string[] = [];

  changedByOther({ old, object }: Change<KubeObject>): Round | undefined {
    const ours = this.written && this.#theirs ? between(this.#theirs.object, old) : [];
    if (ours.length > 0) this.#undone = ours;
    this.written = false;
    this.#theirs = { object };
    const paths = between(old, object).filter((path) => this.#undone.some((undone) => overlap(path, undone)));
    if (paths.length === 0) return undefined;

    const last = this.#lastRound;
    this.#lastRound = { object };
    this.#undone = [];
    const isNews = (path: string): boolean => !isStatus(path) || paths.some(isStatus);
    return { paths, repeats: paths[0] === EXISTENCE || (!!last && !between(last.object, object).some(isNews)) };
  }
}
