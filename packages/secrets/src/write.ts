import { isDeepStrictEqual } from 'node:util';
import type { ClientWith } from '@keelson/injection';
import { formatKey, isAlreadyExists, thaw, type Frozen } from '@keelson/kube';
import type { Secret } from '@keelson/kube/kinds';
import { PermanentError, type Events } from '@keelson/reconciler';
import type { Spec } from './spec.js';

/** Marks a Secret as ours, and lists the keys that came from its source: `v1:a,b`. */
const RECORD = 'secrets.keelson.dev/keys';

export interface Content {
  readonly type: string;
  /** In base64, as on the wire. */
  readonly data: Readonly<Record<string, string>>;
}

export interface Writing {
  readonly spec: Spec;
  readonly secrets: ClientWith<Secret, 'get' | 'create' | 'update' | 'delete'>;
  readonly events: Events;
  /** The Secret that was last known to be ours. An edit that removes the mark does not make it another's. */
  readonly memory: { uid?: string | undefined };
}

export function recordedKeys(secret: Frozen<Secret> | undefined): string[] {
  return /^v1:(.+)/.exec(secret?.metadata.annotations?.[RECORD] ?? '')?.[1]?.split(',') ?? [];
}

export async function write(found: Frozen<Secret> | undefined, wanted: Content, writing: Writing): Promise<void> {
  const { spec, secrets, events, memory } = writing;
  const name = formatKey(spec.target);
  const record = `v1:${Object.keys(wanted.data).toSorted().join()}`;
  const annotations = { ...found?.metadata.annotations, [RECORD]: record };
  const fresh = { metadata: { ...spec.target, annotations }, ...wanted };
  const done = (secret: Secret, reason: string, verb: string): void => {
    memory.uid = secret.metadata.uid;
    events.normal(reason, `${verb} the Secret ${name}`);
    events.about(secret).normal(reason, `${verb} from its source`);
  };
  if (!found) return done(await secrets.create(fresh), 'SecretCreated', 'Created');

  const { uid, resourceVersion, deletionTimestamp, labels, ownerReferences } = found.metadata;
  const marked = found.metadata.annotations?.[RECORD];
  if (marked === undefined && uid !== memory.uid && !spec.adopt)
    throw new PermanentError(`${name} exists, and keelson-secrets did not make it. Use --adopt to take it over.`);
  memory.uid = uid;
  const sameData = isDeepStrictEqual({ ...found.data }, wanted.data);
  const obstacle =
    found.type === wanted.type
      ? found.immutable && !sameData && 'is immutable'
      : `has the type ${found.type}, not ${wanted.type}`;
  if (!obstacle) {
    if (sameData && marked === record) return;
    const copy = thaw<Secret>(found);
    copy.metadata.annotations = annotations;
    return done(await secrets.update({ ...copy, data: wanted.data }), 'SecretUpdated', 'Updated');
  }
  if (!spec.recreate) throw new PermanentError(`${name} ${obstacle}. Use --recreate to replace it.`);
  // Its finalizers hold it. Its going wakes us.
  if (deletionTimestamp) return;

  const kept = thaw<Pick<Secret['metadata'], 'labels' | 'ownerReferences'>>({ labels, ownerReferences });
  const next = { ...fresh, metadata: { ...fresh.metadata, ...kept }, immutable: found.immutable };
  // The server validates and admits before it finds the name taken, so nothing is deleted for a Secret that it refuses.
  await secrets
    .create(next, { dryRun: true })
    .catch((error: unknown) => isAlreadyExists(error) || Promise.reject(error));
  await secrets.delete(spec.target, { preconditions: { uid, resourceVersion } });
  events.about(found).normal('SecretDeleted', `Deleted to be replaced, because it ${obstacle}`);
  done(await secrets.create(next), 'SecretCreated', 'Replaced');
}
