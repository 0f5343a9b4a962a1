import { hash } from 'node:crypto';
import { formatKey, isRecord, thaw, type KubeObject } from '@keelson/kube';
import { identify } from '../diff.js';
import type { Stored } from '../memory/index.js';
import { WORKLOADS } from '../workloads/index.js';

/** The state of a run at rest, without what differs between any two runs. */
export interface Snapshot {
  readonly objects: readonly KubeObject[];
  readonly outside: unknown;
}

const UID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)/g;

/** Remembers every object of a run, so that a UID or a generated name can be replaced by what it stands for. */
export class Normalizer {
  readonly #born = new Map<string, Stored>();
  readonly #generated = new Map<string, string>();
  readonly #births = new Map<string, number>();

  /** An object gets the same UID in every run, so that what is derived from it is the same too. */
  uidFor(object: Stored): string {
    const id = identify(object);
    const hex = hash('sha256', `${id} ${this.#births.get(id) ?? 0}`);
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
  }

  saw(object: Stored): void {
    const id = identify(object);
    this.#births.set(id, (this.#births.get(id) ?? 0) + 1);
    const { uid = '', name, generateName } = object.metadata;
    this.#born.set(uid, object);
    if (generateName && name !== generateName) this.#generated.set(name, `${name.slice(0, -5)}(generated)`);
  }

  /** `edit` is the user's, and sees each object first. */
  snapshot(stored: readonly Stored[], outside: string, edit?: (object: KubeObject) => false | void): Snapshot {
    const live = new Set(stored.map(({ metadata }) => metadata.uid));
    const plain = (json: string): string => {
      let text = json.replace(TIME, '(time)').replace(UID, (uid) => {
        const object = this.#born.get(uid);
        if (!object) return uid;
        const key = JSON.stringify(formatKey(object.metadata)).slice(1, -1);
        return `(uid of ${live.has(uid) ? '' : 'a former '}${object.kind} ${key})`;
      });
      for (const [name, pattern] of this.#generated) text = text.replaceAll(name, pattern);
      return text;
    };
    const texts = stored.flatMap((object) => {
      const copy = edit ? thaw<KubeObject>(object) : (object as KubeObject);
      return edit?.(copy) === false ? [] : plain(withoutCounters(copy));
    });
    const objects = texts.sort().map((text) => JSON.parse(text) as KubeObject);
    return { objects: numbered(objects), outside: JSON.parse(plain(outside)) };
  }
}

/** Merged events and re-creation change how often an object changed, but not whether its status is up to date. */
function withoutCounters(object: KubeObject): string {
  const { generation, managedFields, finalizers, ...rest } = object.metadata;
  // It counts Pods that have come and gone. What an owner makes of it is compared.
  const isStandIns = managedFields?.some(
    ({ manager, subresource }) => manager === WORKLOADS && subresource === 'status',
  );
  const metadata = { ...rest, finalizers: finalizers?.toSorted() };
  return JSON.stringify({ ...object, metadata, ...(isStandIns && { status: undefined }) }, (key, value: unknown) => {
    if (key === 'resourceVersion') return undefined;
    // Its default depends on the image that a container had first.
    if (key === 'imagePullPolicy' && value !== 'Never') return undefined;
    // Some paths of webhooks count the writes of their configuration.
    if (key === 'path' && typeof value === 'string' && object.kind.endsWith('WebhookConfiguration')) {
      return value.replace(/(?<=^\/probe\/|^\/check\/.*\.)\d+$/, '(revision)');
    }
    // It holds that count too, and says nothing that the selectors themselves do not.
    if (key === 'keelson.dev/selector-terms.v1') return undefined;
    // Only runs that hold an election guard its ConfigMap.
    if (key === 'webhooks' && Array.isArray(value) && object.kind === 'ValidatingWebhookConfiguration') {
      return (value as { name: string }[]).filter(({ name }) => !name.startsWith('config-leader-election.'));
    }
    if (key === 'observedGeneration') return value === generation ? '(current)' : '(earlier)';
    // A patch that removes the last entry leaves an empty map in a custom object.
    const empty = (key === 'labels' || key === 'annotations') && isRecord(value) && Object.keys(value).length === 0;
    return empty ? undefined : value;
  });
}

/** Tells apart objects whose names have become the same. */
function numbered(objects: KubeObject[]): KubeObject[] {
  const counts = new Map<string, number>();
  return objects.map((object) => {
    const count = (counts.get(identify(object)) ?? 0) + 1;
    counts.set(identify(object), count);
    if (count === 1) return object;
    return { ...object, metadata: { ...object.metadata, name: `${object.metadata.name} no. ${count}` } };
  });
}
