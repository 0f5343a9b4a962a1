import { controllerOf, isRecord, jsonEqual, thaw, type KubeObject } from '@keelson/kube';
import { describeObject, identify } from '../diff.js';
import { valueAtPath } from '../memory/fields.js';
import type { Commit, MemoryServer, Stored } from '../memory/index.js';

type Path = readonly string[];

interface RandomValue {
  readonly path: Path;
  /** All of it is random, as a password is. Another value may be a digest or a text that also depends on the spec. */
  readonly isSecret: boolean;
  /** What the undisturbed run does to it while its owner lives. */
  replaced: boolean;
  removed: boolean;
}

function* differingLeaves(a: unknown, b: unknown, path: Path = []): Generator<Path> {
  if (a === undefined || b === undefined || jsonEqual(a, b)) return;
  if (!isRecord(a) && !Array.isArray(a)) return yield path;
  for (const key of Object.keys(a))
    yield* differingLeaves(valueAtPath(a, [key]), valueAtPath(b, [key]), [...path, key]);
}

/** Two random texts seldom begin or end alike. */
function isWhollyRandom(a: unknown, b: unknown): boolean {
  const [first = '', second = ''] = [a, b].map((text) =>
    Buffer.from(String(text), 'base64')
      .toString('latin1')
      .replace(/[=\s]+$/, ''),
  );
  return first.slice(0, 4) !== second.slice(0, 4) && first.slice(-4) !== second.slice(-4);
}

/** An object without a controller counts as its own owner. */
function ownerLives(server: MemoryServer, { before, after }: Commit): boolean {
  const reference = before && controllerOf(before);
  const kind = reference && server.kindOf(reference);
  const owner = reference
    ? kind && server.get(kind, { namespace: before.metadata.namespace, name: reference.name })
    : after;
  return !!owner && !owner.metadata.deletionTimestamp && owner.metadata.uid === (reference ?? before?.metadata)?.uid;
}

/** A write of a process to an object whose owner lives. */
export type OwnedChange = Required<Pick<Commit, 'before' | 'after'>>;

export const ownedChange = (server: MemoryServer, commit: Commit): OwnedChange | undefined =>
  ownerLives(server, commit)
    ? { before: commit.before, after: commit.after?.metadata.deletionTimestamp ? undefined : commit.after }
    : undefined;

function fateOf({ path }: RandomValue, { before, after }: OwnedChange): 'replaced' | 'removed' | undefined {
  const [old, now] = [valueAtPath(before, path), valueAtPath(after, path)];
  if (old === undefined || old === now) return undefined;
  return now === undefined ? 'removed' : 'replaced';
}

/** The stored values that the controllers draw at random: those that differ between two undisturbed runs. */
export class RandomData {
  readonly #byObject = new Map<string, RandomValue[]>();

  /** Each argument has the objects at every rest of one run. `changes` are those of the first. */
  constructor(
    first: readonly (readonly KubeObject[])[] = [],
    second: typeof first = [],
    changes: readonly OwnedChange[] = [],
  ) {
    for (const [index, objects] of first.entries()) {
      const twins = new Map(second[index]?.map((object) => [identify(object), object]));
      for (const object of objects) this.#compare(object, twins.get(identify(object)));
    }
    for (const change of changes) {
      for (const value of this.#valuesOf(change.before)) {
        const fate = fateOf(value, change);
        if (fate) value[fate] = true;
      }
    }
  }

  get isEmpty(): boolean {
    return this.#byObject.size === 0;
  }

  has(object: Stored): boolean {
    return this.#byObject.has(identify(object));
  }

  /** The object with a placeholder for each random value. */
  mask(object: KubeObject): KubeObject {
    const values = this.#valuesOf(object);
    const masked = values.length > 0 ? thaw<KubeObject>(object) : object;
    for (const { path } of values) {
      if (valueAtPath(masked, path) !== undefined)
        Reflect.set(valueAtPath(masked, path.slice(0, -1)) as object, path.at(-1) ?? '', '(random)');
    }
    return masked;
  }

  /**
   * What the undisturbed run removes may be removed, as the password of a user who has left the spec. What it replaces may be
   * replaced, unless that is a secret. With `secretsOnly`, values that may be derived from a secret are not judged.
   */
  problem(change: OwnedChange, secretsOnly: boolean): string | undefined {
    for (const value of this.#valuesOf(change.before)) {
      const fate = fateOf(value, change);
      if (!fate || !change.before || (secretsOnly && !value.isSecret)) continue;
      if (value[fate] && !(value.isSecret && fate === 'replaced')) continue;
      return (
        `${value.path.join('.')} of ${describeObject(change.before)} was drawn at random, and is ${fate} while its owner lives. ` +
        `Make it with children.createOnce, or say with "rotates" that this is meant.`
      );
    }
    return undefined;
  }

  #valuesOf(object: Stored | undefined): RandomValue[] {
    return (object && this.#byObject.get(identify(object))) ?? [];
  }

  #compare(object: KubeObject, twin: KubeObject | undefined): void {
    for (const path of differingLeaves(object, twin)) {
      const known = this.#valuesOf(object);
      if (known.some((value) => jsonEqual(value.path, path))) continue;
      const isSecret =
        object.kind === 'Secret' &&
        path[0] === 'data' &&
        isWhollyRandom(valueAtPath(object, path), valueAtPath(twin, path));
      this.#byObject.set(identify(object), [...known, { path, isSecret, replaced: false, removed: false }]);
    }
  }
}
