import type { ChangeCause, LazyCause, ObjectRef } from '@keelson/injection';
import type { Change, KubeObject, Write } from '@keelson/kube';
import type { Author, Authorship } from './authorship.js';
import { Contested, EXISTENCE, isStatus, telling } from './contested.js';

/** Nothing tells a long run of steps from an endless one, so the less a round repeats, the more are needed. */
const ENOUGH = 1000;
const LAP = { sameFields: ENOUGH / 100, other: ENOUGH / 1000 };
const ROUND = { repeats: ENOUGH / 20, other: ENOUGH / 200 };
/** A key that is known to loop is slowed again after this much. */
const RELAPSE = 3 * LAP.sameFields;
const MOST_HEARD = 32;
const MOST_OBJECTS = 16;
const MOST_LINEAGE = 8;

interface Heard {
  readonly cause: ChangeCause;
  readonly change: Change<KubeObject>;
}

export interface Evidence {
  readonly type: 'self' | 'fight';
  readonly object: ObjectRef;
  readonly paths: readonly string[];
  /** The last write to the object, through which it can be read again. */
  readonly write: Write;
  /** The other side, if that is a key of this process. It is known once the reply to that key's write has come. */
  readonly other: () => (Author & { readonly manager: string }) | undefined;
}

const idOf = (kind: string, { namespace = '', name = '' }: Pick<Write, 'namespace' | 'name'>): string =>
  `${kind} ${namespace}/${name}`;
const pathsOf = ({ change, paths }: ChangeCause): string[] => (change === 'changed' ? telling(paths) : [EXISTENCE]);
const fieldsOf = ({ cause }: Heard): string => `${idOf(cause.object.kind, cause.object)} ${pathsOf(cause).join()}`;

/**
 * A key that writes often, and the two signs that it loops. How often it runs is neither of them.
 *
 * A lap is a run that writes although nothing woke it but what its own writes led to. The score travels with each write,
 * so it is gone as soon as one wakes nothing. A round of a fight is told by `Contested`.
 */
export class Suspect {
  readonly author: Author;
  lastWriteAt = 0;
  readonly #authorship: Authorship;
  readonly #objects = new Map<string, { readonly contested: Contested; write: Write; score: number; at: number }>();
  readonly #lapped = new Set<string>();
  /** What woke it since its last run began, and before that run. Nothing stands for a cause that is no change. */
  #heard: (Heard | undefined)[] = [];
  #causes: (Heard | undefined)[] = [];
  #judged = 0;
  #looping = false;
  #lineage: Map<Author, number> | undefined;

  constructor(author: Author, authorship: Authorship) {
    this.author = author;
    this.#authorship = authorship;
  }

  woken(lazy: LazyCause): void {
    if (this.#heard.length > MOST_HEARD) return;
    const change = typeof lazy === 'function' && this.#heard.length < MOST_HEARD ? lazy.change : undefined;
    const cause = change && typeof lazy === 'function' ? lazy() : undefined;
    this.#heard.push(change && cause && 'uid' in cause ? { cause, change } : undefined);
  }

  /** Looks at what has woken the key since the last look. A fight's rounds are forgotten after `calmMs`. */
  judge(now: number, calmMs: number, looping: boolean): Evidence | undefined {
    let evidence: Evidence | undefined;
    this.#looping = looping;
    for (const heard of this.#heard.slice(this.#judged)) {
      if (!heard) continue;
      const { object } = heard.cause;
      const authored = this.#authorship.of(heard.cause);
      const other = (): ReturnType<Evidence['other']> => this.#otherAuthorOf(heard.cause);
      if (authored && (authored.lineage.get(this.author) ?? 0) >= (looping ? RELAPSE : ENOUGH)) {
        evidence ??= { type: 'self', object, paths: pathsOf(heard.cause), write: authored.write, other };
      }
      const target = this.#objects.get(idOf(object.kind, object));
      const round = authored?.author !== this.author && target?.contested.changedByOther(heard.change);
      if (!round || !target) continue;
      target.score = (now - target.at > calmMs ? 0 : target.score) + (round.repeats ? ROUND.repeats : ROUND.other);
      target.at = now;
      if (target.score >= ENOUGH) evidence = { type: 'fight', object, paths: round.paths, write: target.write, other };
    }
    this.#judged = this.#heard.length;
    return evidence;
  }

  begin(): void {
    this.#causes = this.#heard;
    this.#heard = [];
    this.#judged = 0;
    this.#lineage = undefined;
  }

  wrote(write: Write): void {
    // Not when the run began: another key's write can be heard before its reply is.
    this.#authorship.add({ author: this.author, write, lineage: (this.#lineage ??= this.#trace()) });
    const id = idOf(write.kind.kind, write);
    const known = this.#objects.get(id);
    if (known) {
      known.write = write;
      known.contested.written = true;
      return;
    }
    if (this.#objects.size >= MOST_OBJECTS) {
      // The newest gives way, so that a key that writes many objects in turn keeps some for good.
      const spare = [...this.#objects].findLast(([, { score }]) => score === 0);
      if (!spare) return;
      this.#objects.delete(spare[0]);
    }
    this.#objects.set(id, { contested: new Contested(), write, score: 0, at: -Infinity });
  }

  #otherAuthorOf(cause: ChangeCause): ReturnType<Evidence['other']> {
    const authored = this.#authorship.of(cause);
    if (!authored || authored.author === this.author) return undefined;
    return { ...authored.author, manager: authored.write.sender.manager };
  }

  #trace(): Map<Author, number> {
    const lineage = new Map<Author, number>([[this.author, 0]]);
    let lap = 0;
    let disturbed = false;
    for (const heard of this.#causes) {
      const authored = heard && this.#authorship.of(heard.cause);
      for (const [author, score] of authored?.lineage ?? []) {
        if (lineage.has(author) || lineage.size < MOST_LINEAGE)
          lineage.set(author, Math.max(score, lineage.get(author) ?? 0));
      }
      if (heard && authored?.lineage.has(this.author)) lap = Math.max(lap, this.#lapFor(heard));
      else disturbed ||= !heard || !this.#isReaction(heard.cause);
    }
    // News may be why the run wrote. Halving lets a loop show through a little of it, and wears down anything else.
    // For a known loop it may be the cure.
    if (disturbed)
      for (const [author, score] of lineage) lineage.set(author, this.#looping ? 0 : Math.floor(score / 2));
    else lineage.set(this.author, (lineage.get(this.author) ?? 0) + lap);
    return lineage;
  }

  #lapFor(heard: Heard): number {
    const fields = fieldsOf(heard);
    if (this.#lapped.has(fields)) return LAP.sameFields;
    if (this.#lapped.size >= MOST_HEARD * 2) this.#lapped.clear();
    this.#lapped.add(fields);
    return LAP.other;
  }

  /** The status of what the key writes follows those writes, as a Deployment's does. */
  #isReaction({ object, change, paths }: ChangeCause): boolean {
    return change === 'changed' && paths.every(isStatus) && this.#objects.has(idOf(object.kind, object));
  }
}
