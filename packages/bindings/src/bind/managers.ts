// Who wrote which part of a workload. The API server updates `managedFields` before admission, so what a client sends
// has a field manager, and what a mutating webhook changes has none.
import { isRecord, type KubeObject } from '@keelson/kube';
import { parseJson } from './json.js';
import { text, type SlotItem, type Slot } from './layout.js';
import { getIn, isBlank, setIn, type Path } from './path.js';
import { ledgerAnnotation, recordAnnotation } from './record.js';
import { isBuiltIn, type WorkloadShape } from './shape.js';

/** The field manager of the patches that bind a workload when no webhook does. */
export const patchManager = 'keelson-bindings';

const managedFieldsPath = ['metadata', 'managedFields'];

type Manager = Readonly<Record<string, unknown>>;

export function managersOf(workload: unknown): Manager[] {
  const managers = getIn(workload, managedFieldsPath);
  return Array.isArray(managers) ? managers.filter(isRecord) : [];
}

export function sentLedger({ fieldsV1 }: Manager): boolean {
  return !!getIn(fieldsV1, stepsAlong(undefined, ['metadata', 'annotations', ledgerAnnotation]));
}

/** Whether a manager sent the record, and so our entries with it. A CRD may prune the record, and leave the ledger. */
export function sentRecord(manager: Manager, shape: WorkloadShape): boolean {
  const path = stepsAlong(undefined, [...shape.annotations, recordAnnotation]);
  return !!getIn(manager['fieldsV1'], path) || sentLedger(manager);
}

const keyed = (key: string, value: unknown): string => `k:${JSON.stringify({ [key]: value })}`;

/** The API server names list items by their keys, not by position. */
function stepsAlong(workload: unknown, path: Path): string[] {
  return path.map((step, at) =>
    typeof step === 'string' ? `f:${step}` : keyed('name', getIn(workload, [...path.slice(0, at + 1), 'name'])),
  );
}

/** Where an item is in a manager's `fieldsV1`. */
export function stepsTo(workload: unknown, { type, base, field }: Slot, item: SlotItem): string[] {
  const key = type === 'mount' ? 'mountPath' : 'name';
  const last = type === 'annotation' ? `f:${text(item['name'])}` : keyed(key, item[key]);
  return [...stepsAlong(workload, [...base, ...field]), last];
}

/** The part of a value that a node of `fieldsV1` covers. A node without children stands for the whole value. */
export function ownedPart(value: unknown, owned: unknown): unknown {
  const children = Object.entries(isRecord(owned) ? owned : {}).filter(([key]) => /^[fk]:/.test(key));
  if (children.length === 0) return value;
  if (Array.isArray(value)) {
    const keys = children.map(([key, child]) => [parseJson(key.slice(2)), child]);
    return value.flatMap((item) => {
      const match = keys.find(
        ([key]) => isRecord(key) && Object.keys(key).every((name) => getIn(item, [name]) === key[name]),
      );
      return match ? [ownedPart(item, match[1])] : [];
    });
  }
  if (!isRecord(value)) return value;
  const fields = children.map(([key, child]) => [key.slice(2), ownedPart(getIn(value, [key.slice(2)]), child)]);
  return Object.fromEntries(fields.filter(([, field]) => field !== undefined));
}

/** Tells what users wrote in one workload from what other webhooks did. Slots must be of that workload's layout. */
export class FieldManagers {
  readonly #workload: unknown;
  readonly #shape: WorkloadShape;

  constructor(workload: unknown, shape: WorkloadShape) {
    this.#workload = workload;
    this.#shape = shape;
  }

  /** Whether a user wrote any of the item. Where the API server does not say, that is assumed. */
  isUsers(slot: Slot, item: SlotItem): boolean {
    return this.#isUsers(stepsTo(this.#workload, slot, item));
  }

  /**
   * Whether another webhook gave one of our variables its value. An atomic list does not say who wrote what. There, it
   * is enough that this update leaves the value alone, and that the record came through admission, which would have
   * seen a user's value.
   */
  isRewritten(slot: Slot, item: SlotItem, changedNow: boolean): boolean {
    const managers = managersOf(this.#workload);
    const steps = stepsTo(this.#workload, slot, item);
    if (managers.length === 0 || managers.some((manager) => isUserOf(manager, steps))) return false;
    return !this.#isAtomic(steps) || (!changedNow && !managers.some((manager) => sentRecord(manager, this.#shape)));
  }

  /** Whether another webhook added the container that a slot is in. */
  isInjected({ base }: Slot): boolean {
    return base.length > 0 && !this.#isUsers([...stepsAlong(this.#workload, base), 'f:name']);
  }

  /** Whether the item came with one of the reconciler's own patches. */
  isPatched(slot: Slot, item: SlotItem): boolean {
    const steps = stepsTo(this.#workload, slot, item);
    return managersOf(this.#workload).some((one) => one['manager'] === patchManager && getIn(one['fieldsV1'], steps));
  }

  /** The parts of one of our entries that users have set by hand, one for each field manager. */
  editsOf(slot: Slot, item: SlotItem): SlotItem[] {
    const steps = stepsTo(this.#workload, slot, item);
    return managersOf(this.#workload).flatMap((manager) => {
      const owned = getIn(manager['fieldsV1'], steps);
      return owned && this.#isEditor(manager) ? [ownedPart(item, owned) as SlotItem] : [];
    });
  }

  /**
   * Takes an item from those who edited it. Otherwise a webhook's next change to the same field would count as theirs.
   */
  withoutEdits(bound: unknown, slot: Slot, item: SlotItem): unknown {
    const steps = stepsTo(this.#workload, slot, item);
    const edited = (manager: Manager): boolean => !!getIn(manager['fieldsV1'], steps) && this.#isEditor(manager);
    if (!managersOf(bound).some(edited)) return bound;
    const managers = managersOf(bound).flatMap((manager) => {
      if (!edited(manager)) return [manager];
      const fieldsV1 = withoutNode(manager['fieldsV1'], steps);
      return fieldsV1 ? [{ ...manager, fieldsV1 }] : [];
    });
    return setIn(bound, managedFieldsPath, managers);
  }

  #isEditor(manager: Manager): boolean {
    return manager['manager'] !== patchManager && !sentRecord(manager, this.#shape);
  }

  #isUsers(steps: readonly string[]): boolean {
    const managers = managersOf(this.#workload);
    return managers.length === 0 || managers.some((manager) => isUserOf(manager, steps)) || this.#isAtomic(steps);
  }

  /** Whether a list on the way has one manager for all that is in it, as a custom resource's has by default. */
  #isAtomic(steps: readonly string[]): boolean {
    const ownsList = ({ fieldsV1 }: Manager): boolean =>
      steps.some((step, at) => step.startsWith('k:') && isBlank(getIn(fieldsV1, steps.slice(0, at))));
    return !isBuiltIn(this.#workload as KubeObject) && managersOf(this.#workload).some(ownsList);
  }
}

function isUserOf({ manager, fieldsV1 }: Manager, steps: readonly string[]): boolean {
  return manager !== patchManager && !!getIn(fieldsV1, steps);
}

/** An empty node would claim the whole field, so parents that held nothing else go too. */
function withoutNode(node: unknown, [step, ...rest]: readonly string[]): unknown {
  if (step === undefined) return undefined;
  const left = setIn(node, [step], withoutNode(getIn(node, [step]), rest));
  return isBlank(left) ? undefined : left;
}
