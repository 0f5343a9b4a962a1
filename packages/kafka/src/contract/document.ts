import { isDeepStrictEqual } from 'node:util';
import { isFields, stringifyExact, type Fields } from './exact-json.js';
import type { Egress, Ingress, Resource } from './messages.js';
import { EGRESS, encode, INGRESS, RESOURCE } from './schema.js';

/** In the order in which a batch applies them: removals make room, and an egress needs its resource. */
export const CHANGE_ORDER = [
  'removeEgress',
  'removeResource',
  'putIngress',
  'putTrustBundles',
  'putResource',
  'putEgress',
] as const;

export type Change =
  | { readonly type: 'removeEgress' | 'removeResource'; readonly uid: string; readonly unlessIn?: string | undefined }
  | { readonly type: 'putIngress'; readonly uid: string; readonly ingress: Ingress }
  | { readonly type: 'putTrustBundles'; readonly bundles: readonly string[] }
  | { readonly type: 'putResource'; readonly resource: Resource }
  | { readonly type: 'putEgress'; readonly resourceUid: string; readonly egress: Egress };

/** What it would take to make a change to one version of the contract. */
export type ChangePlan =
  | { readonly state: 'stored' | 'no resource' }
  | { readonly state: 'full'; readonly neededBytes: number }
  | { readonly state: 'due'; readonly apply: () => void };

/** A resource, or with a parent an egress. */
interface ContractEntry {
  fields: Fields;
  readonly parent: ContractEntry | undefined;
  readonly egresses: Set<ContractEntry>;
}

export interface ResourceFields {
  readonly fields: Fields;
  readonly egresses: readonly Fields[];
}

/** The most that a new entry adds besides itself. */
const FRAME_BYTES = ',"resources":[]'.length;

const bytesOf = (value: unknown): number => Buffer.byteLength(stringifyExact(value));
const uidKey = (uid: unknown, isEgress: boolean): string => stringifyExact([isEgress, uid ?? '']);

/** An entry with this key and another UID is left from an object of the same name that was never finalized. */
function nameKey({ reference }: Fields, parent: ContractEntry | undefined): string[] {
  if (!isFields(reference) || !reference['name']) return [];
  const { groupVersion, kind, namespace, name } = reference;
  return [stringifyExact([parent?.fields['uid'], groupVersion, kind, namespace, name].map((part) => part ?? ''))];
}

const keysOf = ({ fields, parent }: ContractEntry): string[] => [
  uidKey(fields['uid'], !!parent),
  ...nameKey(fields, parent),
];

function wholeOf({ fields, egresses }: ContractEntry): Fields {
  return egresses.size > 0 ? { ...fields, egresses: [...egresses].map((egress) => egress.fields) } : fields;
}

/** A contract without its generation. Planning a change costs as much as that change, whatever else is there. */
export class ContractDocument {
  #others: Fields;
  readonly #capacity: number;
  readonly #resources = new Set<ContractEntry>();
  readonly #index = new Map<string, Set<ContractEntry>>();
  /** Measured when first needed, and never too low. */
  #bytes: number | undefined;

  constructor(others: Fields, resources: readonly ResourceFields[], capacity: number) {
    this.#others = others;
    this.#capacity = capacity;
    for (const { fields, egresses } of resources) {
      const resource = this.#add(fields, undefined);
      for (const egress of egresses) this.#add(egress, resource);
    }
  }

  get fields(): Fields {
    return { resources: this.#resources.size > 0 ? [...this.#resources].map(wholeOf) : undefined, ...this.#others };
  }

  plan(change: Change): ChangePlan {
    if (change.type === 'putResource') return this.#planPut(change.resource, undefined);
    if (change.type === 'putIngress') return this.#planIngress(change.uid, change.ingress);
    if (change.type === 'putTrustBundles') return this.#planTrustBundles(change.bundles);
    if (change.type === 'putEgress') {
      const [parent] = this.#find(uidKey(change.resourceUid, false));
      return parent ? this.#planPut(change.egress, parent) : { state: 'no resource' };
    }
    const found = this.#find(uidKey(change.uid, change.type === 'removeEgress')).filter(
      ({ parent }) => change.unlessIn === undefined || parent?.fields['uid'] !== change.unlessIn,
    );
    if (found.length === 0) return { state: 'stored' };
    const apply = (): void => {
      for (const entry of found) this.#remove(entry);
      this.#bytes = undefined;
    };
    return { state: 'due', apply };
  }

  #planIngress(uid: string, wanted: Ingress): ChangePlan {
    const [own] = this.#find(uidKey(uid, false));
    if (!own) return { state: 'stored' };
    const fields = { ...own.fields, ingress: encode(INGRESS, wanted, own.fields['ingress']) };
    if (isDeepStrictEqual(fields, own.fields)) return { state: 'stored' };
    return this.#ifRoomFor(bytesOf(fields) - bytesOf(own.fields), () => (own.fields = fields));
  }

  #planTrustBundles(bundles: readonly string[]): ChangePlan {
    if (isDeepStrictEqual(bundles, this.#others['trustBundles'] ?? [])) return { state: 'stored' };
    const others = { ...this.#others, trustBundles: bundles.length > 0 ? bundles : undefined };
    return this.#ifRoomFor(bytesOf(others) - bytesOf(this.#others) + 1, () => (this.#others = others));
  }

  #ifRoomFor(neededBytes: number, change: () => void): ChangePlan {
    const bytes = (this.#bytes ??= bytesOf(this.fields)) + neededBytes;
    if (neededBytes > 0 && bytes > this.#capacity) return { state: 'full', neededBytes };
    const apply = (): void => {
      change();
      this.#bytes = bytes;
    };
    return { state: 'due', apply };
  }

  #planPut(wanted: Resource | Egress, parent: ContractEntry | undefined): ChangePlan {
    const sameUid = this.#find(uidKey(wanted.uid, !!parent));
    const own = sameUid.find((entry) => entry.parent === parent);
    const fields = encode(parent ? EGRESS : RESOURCE, wanted, own?.fields);
    const stale = new Set([...sameUid, ...nameKey(fields, parent).flatMap((key) => this.#find(key))]);
    if (own) stale.delete(own);
    if (stale.size === 0 && isDeepStrictEqual(fields, own?.fields)) return { state: 'stored' };

    let neededBytes = bytesOf(fields) + (own ? -bytesOf(own.fields) : FRAME_BYTES);
    for (const entry of stale) neededBytes -= bytesOf(wholeOf(entry));
    return this.#ifRoomFor(neededBytes, () => {
      for (const entry of stale) this.#remove(entry);
      if (own) {
        this.#unlist(own);
        own.fields = fields;
        this.#list(own);
      } else this.#add(fields, parent);
    });
  }

  #find(key: string): ContractEntry[] {
    return [...(this.#index.get(key) ?? [])];
  }

  #add(fields: Fields, parent: ContractEntry | undefined): ContractEntry {
    const entry: ContractEntry = { fields, parent, egresses: new Set() };
    (parent?.egresses ?? this.#resources).add(entry);
    this.#list(entry);
    return entry;
  }

  #remove(entry: ContractEntry): void {
    (entry.parent?.egresses ?? this.#resources).delete(entry);
    for (const each of [entry, ...entry.egresses]) this.#unlist(each);
  }

  #list(entry: ContractEntry): void {
    for (const key of keysOf(entry))
      this.#index.set(key, (this.#index.get(key) ?? new Set<ContractEntry>()).add(entry));
  }

  #unlist(entry: ContractEntry): void {
    for (const key of keysOf(entry)) this.#index.get(key)?.delete(entry);
  }
}
